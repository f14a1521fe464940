"""Writes one image's blobs and manifests to one destination. A dry run only counts them."""

from collections.abc import Callable
from functools import partial

from tool.copy.blob_copier import BlobCopier, BlobOutcome
from tool.oci.manifest import Descriptor, Manifest
from tool.oci.reference import is_referrers_tag
from tool.protocol.spec import JobSpec
from tool.stores.base import Repository
from tool.stores.graph import Graph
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

    async def copy_contents(
        self, graph: Graph, on_last_request: Callable[[], None] = lambda: None
    ) -> None:
        """Copies a manifest's blobs and child manifests, but does not write the manifest itself.

        `on_last_request` is called once every blob is copied, or waits only for a reply.
        """
        blobs = graph.blobs
        under_way = {blob.digest for blob in blobs}

        def nearly_done(blob: Descriptor) -> None:
            under_way.discard(blob.digest)
            if not under_way:
                on_last_request()

        async def copy(blob: Descriptor) -> None:
            await self._copy_blob(blob, partial(nearly_done, blob))
            nearly_done(blob)

        await map_bounded(blobs, copy, BLOBS_AT_ONCE)
        for level in reversed(graph.levels[1:]):
            await map_bounded(level, self.ensure_manifest, MANIFESTS_AT_ONCE)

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

    async def _copy_blob(self, blob: Descriptor, on_last_request: Callable[[], None]) -> None:
        copier = self._destination.blob_copier
        outcome = await copier.copy(blob, self.source, self.target, on_last_request)
        self.wrote |= outcome in (BlobOutcome.SENT, BlobOutcome.MOUNTED)
        if outcome is BlobOutcome.SENT:
            self.bytes_sent += blob.size
        elif outcome is not BlobOutcome.LEFT_OUT:
            self.bytes_saved += blob.size
