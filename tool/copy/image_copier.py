"""Copies each selected image and writes its tag. One image's failure does not stop the others."""

from collections.abc import Awaitable, Callable

from tool.cache import Cache
from tool.copy.blob_copier import BlobCopier, DryRunBlobCopier
from tool.copy.image_writer import DestinationState, ImageWriter
from tool.copy.referrers import ReferrerFinder, Referrers, copy_referrers
from tool.copy.shared_download import DestinationBuffer, SharedDownloads
from tool.copy.totals import Totals
from tool.copy.upload_queue import UploadQueue
from tool.errors import ConflictError, GaveUpError, SignInError, StoreError, ToolError
from tool.oci.manifest import Descriptor, Manifest, short
from tool.oci.reference import Reference
from tool.protocol import events
from tool.protocol.spec import ImageSpec, JobSpec
from tool.selected import SelectedImage
from tool.stores.base import Repository, Store
from tool.stores.pool import StorePool
from tool.stores.prefetch import TagPrefetcher
from tool.tasks import gather_all, map_bounded, spawn
from tool.units import format_size

IMAGES_AT_ONCE = 256  # divided among the destinations
PREFETCH_WAIT_SECONDS = 1.0

WaitUntilStored = Callable[[], Awaitable[None]]
"""Returns once every event emitted so far has been stored."""


class ImageCopier:
    def __init__(
        self,
        job: JobSpec,
        stores: StorePool,
        cache: Cache,
        totals: Totals,
        prefetcher: TagPrefetcher,
        wait_until_stored: WaitUntilStored,
    ) -> None:
        self._job = job
        self._stores = stores
        self._cache = cache
        self._totals = totals
        self._wait_until_stored = wait_until_stored
        self._downloads = SharedDownloads()
        self._referrer_finder = ReferrerFinder(cache)
        self._prefetcher = prefetcher

    async def copy(self, selected: list[SelectedImage]) -> None:
        """Copies the images. Each destination has its own queue, so a slow one delays no other."""
        queues: dict[Store, list[SelectedImage]] = {}
        for item in selected:
            store = self._target(item.image.destination).store
            queues.setdefault(store, []).append(item)
        if len(queues) > 1:  # destinations that start together can share their downloads
            await self._prefetcher.wait(PREFETCH_WAIT_SECONDS)
        await gather_all(self._copy_to(queue, len(queues)) for queue in queues.values())

    async def _copy_to(self, selected: list[SelectedImage], destinations: int) -> None:
        kind = DryRunBlobCopier if self._job.dry_run else BlobCopier
        blob_copier = kind(
            DestinationBuffer(self._downloads),
            UploadQueue(destinations),
            self._cache,
            self._totals,
            self._job.deep,
        )
        destination = DestinationState(blob_copier)
        concurrency = max(IMAGES_AT_ONCE // destinations, IMAGES_AT_ONCE // 8)
        await map_bounded(selected, lambda item: self._copy(item, destination), concurrency)

    async def _copy(self, item: SelectedImage, destination: DestinationState) -> None:
        image, (source_digest, root, error) = item
        source = self._stores.repository(image.source.location)
        writer = ImageWriter(self._job, source, self._target(image.destination), destination)
        previous = ""
        if root:
            try:
                referrers = spawn(self._find_referrers(source, root))
                previous = (await self._prefetcher.get(image.destination)).digest
                await self._bring_up_to_date(image, root.digest, previous, writer, referrers)
            except ToolError as failure:
                error = failure
        if writer.wrote and not error:
            self._totals.bytes_saved += writer.bytes_saved
        result = events.Image(
            source=str(image.source),
            destination=str(image.destination),
            source_digest=source_digest,
            digest=root.digest if root else "",
            previous=previous,
            outcome="failed" if error else self._outcome(writer, previous),
            bytes=writer.bytes_sent,
            error=str(error or ""),
        )
        self._totals.emit(_with_text(result, self._job.dry_run))

    async def _bring_up_to_date(
        self,
        image: ImageSpec,
        digest: str,
        previous: str,
        writer: ImageWriter,
        referrers: Awaitable[list[Referrers]],
    ) -> None:
        _check_overwrite(image, previous, digest)
        to_tag = previous != digest or self._job.force
        if not (to_tag or self._job.deep):
            await gather_all(copy_referrers(writer, of_subject) for of_subject in await referrers)
            return
        # A new tag is recorded now, in parallel with the copy. A tag that moves is recorded only
        # just before it is written.
        recorded = None if previous else spawn(self._record_previous(image, previous))
        root = await writer.copy_contents(digest)
        found = await referrers
        if found or not to_tag:  # referrers first, so that the tag is never seen unsigned
            await writer.ensure_manifest(root)
            await gather_all(copy_referrers(writer, of_subject) for of_subject in found)
        if recorded:
            await recorded
        if to_tag:
            await self._tag(image, root, previous, writer)

    async def _tag(
        self, image: ImageSpec, root: Manifest, previous: str, writer: ImageWriter
    ) -> None:
        name = image.destination.name
        if not image.destination.tag and name != root.digest:
            raise ConflictError(f"It would be stored as {root.digest}. Give the destination a tag.")
        if not image.overwrite and (found := await writer.target.head_manifest(name)):
            _check_overwrite(image, found.digest, root.digest)  # it may have appeared meanwhile
        moves = previous not in ("", root.digest)
        if moves:
            await self._record_previous(image, previous)
        try:
            await writer.put_manifest(root, name)
        except StoreError as error:
            if not moves or isinstance(error, GaveUpError | SignInError) or error.status == 429:
                raise
            raise ConflictError(
                f"Conflict: the tag is {previous} and was not moved to {root.digest}. {error}"
            ) from None

    async def _record_previous(self, image: ImageSpec, previous: str) -> None:
        """Emits the tag's previous digest, and waits until that is stored."""
        if not self._job.dry_run:
            self._totals.emit(events.Moving(str(image.destination), previous))
            await self._wait_until_stored()

    async def _find_referrers(self, source: Repository, root: Descriptor) -> list[Referrers]:
        return await self._referrer_finder.find(source, root) if self._job.referrers else []

    def _target(self, destination: Reference) -> Repository:
        return self._stores.repository(destination.location)

    def _outcome(self, writer: ImageWriter, previous: str) -> str:
        if not writer.wrote:
            return "unchanged"
        if not self._job.dry_run:
            return "copied"
        return "changed" if previous else "new"


def _check_overwrite(image: ImageSpec, current: str, digest: str) -> None:
    if not image.overwrite and current not in ("", digest):
        raise ConflictError(
            f"Conflict: the tag is {current}, the source has {digest}, and overwriting is off."
        )


def _with_text(result: events.Image, dry_run: bool) -> events.Image:
    line = f"{result.outcome:<10} {result.source} -> {result.destination}"
    if result.error:
        return result._replace(text=f"{line}: {result.error}", level="error")
    show = str if dry_run else short
    details = [show(result.digest)]
    if result.outcome != "unchanged":
        if result.previous == result.digest:
            details.append("same digest")
        elif result.previous:
            details.append(f"was {show(result.previous)}")
        details.append(f"{format_size(result.bytes)} {'to send' if dry_run else 'sent'}")
    return result._replace(text=f"{line} ({', '.join(details)})")
