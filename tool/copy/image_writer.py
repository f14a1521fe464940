"""The writes for one image at one destination. In a dry run they are only counted."""

from tool.copy.blob_copier import Route, Shipper
from tool.oci.manifest import Descriptor, Manifest
from tool.protocol.spec import JobSpec
from tool.stores.base import Repository
from tool.stores.graph import load_graph
from tool.tasks import Turns, each

BLOBS_AT_ONCE = 64
MANIFESTS_AT_ONCE = 16


class Destination:
    """What the transfers to one store share."""

    def __init__(self, shipper: Shipper) -> None:
        self.shipper = shipper
        self.turns = Turns()
        self.parts: set[tuple[str, str]] = set()  # manifests known to be in a repository


class Transfer:
    def __init__(
        self, job: JobSpec, source: Repository, target: Repository, destination: Destination
    ) -> None:
        self.source = source
        self.target = target
        self.turns = destination.turns
        self.deep = job.deep
        self._dry_run = job.dry_run
        self._destination = destination
        self.wrote = False
        self.bytes_sent = self.bytes_saved = 0

    async def contents(self, digest: str) -> Manifest:
        """Puts in place all that a manifest names, and returns the manifest, not yet written."""
        graph = await load_graph(self.source, digest)
        await each(graph.blobs, self._blob, BLOBS_AT_ONCE)
        for level in reversed(graph.levels[1:]):
            await each(level, self.part, MANIFESTS_AT_ONCE)
        return graph.root

    async def part(self, manifest: Manifest) -> None:
        """Stores a manifest that something else will point to."""
        key = self.target.name, manifest.digest
        async with self.turns.take(key):
            if key not in self._destination.parts:
                if not (self.deep and await self.target.find(manifest.digest)):
                    await self.put(manifest)
                self._destination.parts.add(key)

    async def put(self, manifest: Manifest, reference: str = "") -> bool:
        self.wrote = True
        return self._dry_run or await self.target.put_manifest(manifest, reference)

    async def _blob(self, blob: Descriptor) -> None:
        route = await self._destination.shipper.place(blob, self.source, self.target)
        self.wrote |= route is not Route.PRESENT
        if route is Route.SENT:
            self.bytes_sent += blob.size
        else:
            self.bytes_saved += blob.size
