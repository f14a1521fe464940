"""Writes one image's blobs and manifests to one destination. A dry run only counts them."""

from tool.copy.blob_copier import BlobCopier, BlobOutcome
from tool.oci.manifest import Descriptor, Manifest
from tool.oci.reference import is_referrers_tag
from tool.protocol.spec import JobSpec
from tool.stores.base import Repository
from tool.stores.graph import load_graph
from tool.tasks import KeyedLock, map_bounded

BLOBS_AT_ONCE = 64
MANIFESTS_AT_ONCE = 16


class DestinationState:
    """The state shared by all the images that are written to one store."""

    def __init__(self, blob_copier: BlobCopier) -> None:
        self.blob_copier = blob_copier
        self.locks = KeyedLock()
        self.manifests: set[tuple[str, str]] = set()  # manifests known to be in a repository


class ImageWriter:
    def __init__(
        self, job: JobSpec, source: Repository, target: Repository, destination: DestinationState
    ) -> None:
        self.source = source
        self.target = target
        self.locks = destination.locks
        self.deep = job.deep
        self._dry_run = job.dry_run
        self._destination = destination
        self.wrote = False
        self.written: list[str] = []  # the digests of its manifests, but for lists of referrers
        self.bytes_sent = self.bytes_saved = 0

    async def copy_contents(self, digest: str) -> Manifest:
        """Copies a manifest's blobs and child manifests. Returns the manifest, not yet written."""
        graph = await load_graph(self.source, digest)
        await map_bounded(graph.blobs, self._copy_blob, BLOBS_AT_ONCE)
        for level in reversed(graph.levels[1:]):
            await map_bounded(level, self.ensure_manifest, MANIFESTS_AT_ONCE)
        return graph.root

    async def ensure_manifest(self, manifest: Manifest) -> None:
        """Writes a manifest by its digest, at most once for each repository."""
        key = self.target.name, manifest.digest
        async with self.locks.lock(key):
            if key not in self._destination.manifests:
                if not (self.deep and await self.target.head_manifest(manifest.digest)):
                    await self.put_manifest(manifest)
                self._destination.manifests.add(key)

    async def put_manifest(self, manifest: Manifest, reference: str = "") -> bool:
        """Writes a manifest. Returns whether the store lists it as a referrer by itself."""
        self.wrote = True
        if not (manifest.is_index and is_referrers_tag(reference)):
            self.written.append(manifest.digest)
        return self._dry_run or await self.target.put_manifest(manifest, reference)

    async def _copy_blob(self, blob: Descriptor) -> None:
        outcome = await self._destination.blob_copier.copy(blob, self.source, self.target)
        self.wrote |= outcome in (BlobOutcome.SENT, BlobOutcome.MOUNTED)
        if outcome is BlobOutcome.SENT:
            self.bytes_sent += blob.size
        elif outcome is not BlobOutcome.LEFT_OUT:
            self.bytes_saved += blob.size
