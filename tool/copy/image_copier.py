"""Copies each selected image and writes its tag. One image's failure does not stop the others."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from tool.cache import Cache
from tool.copy.blob_copier import BlobCopier, DryRunBlobCopier
from tool.copy.image_writer import DestinationState, ImageWriter
from tool.copy.referrers import ReferrerFinder, Referrers, copy_referrers
from tool.copy.shared_download import DestinationBuffer, SharedDownloads
from tool.copy.tag_writer import TagWriter
from tool.copy.totals import Totals
from tool.copy.upload_queue import UploadQueue
from tool.errors import NotFoundError, SourceGoneError, ToolError
from tool.oci.manifest import Descriptor, Manifest, short
from tool.oci.reference import Reference
from tool.protocol import events
from tool.protocol.spec import ImageSpec, JobSpec
from tool.selected import SelectedImage
from tool.stores.base import Repository, Store
from tool.stores.graph import Graph, load_graph
from tool.stores.pool import StorePool
from tool.stores.prefetch import TagPrefetcher
from tool.tasks import gather_all, map_bounded, spawn
from tool.units import format_size

IMAGES_AT_ONCE = 128  # divided among the destinations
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

    async def skip(self, selected: list[SelectedImage]) -> None:
        """Reports images as not sent, with what their tags have, for a later attempt to expect."""

        async def report(item: SelectedImage) -> None:
            found = None
            with suppress(ToolError):
                found = (await self._prefetcher.get(item.image.destination)).digest
            image, (source_digest, root, *_) = item
            names = str(image.source), str(image.destination)
            digests = source_digest, root.digest if root else "", found or ""
            text = f"skipped    {image.source} -> {image.destination}"
            self._totals.emit(events.Image(*names, *digests, "skipped", 0, "", found, text=text))

        await map_bounded(selected, report, IMAGES_AT_ONCE)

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
        concurrency = max(IMAGES_AT_ONCE // destinations, IMAGES_AT_ONCE // 4)
        await map_bounded(selected, lambda item: self._copy(item, destination), concurrency)

    async def _copy(self, item: SelectedImage, destination: DestinationState) -> None:
        image, (source_digest, root, error, signer) = item
        target = self._target(image.destination)
        source = self._stores.repository(image.source.location)
        writer = ImageWriter(self._job, source, target, destination)
        tag = TagWriter(self._job, image, target, partial(self._record_previous, image))

        def report(outcome: str, error: ToolError | None = None) -> None:
            if outcome == "copied":
                self._totals.bytes_saved += writer.bytes_saved
            result = events.Image(
                source=str(image.source),
                destination=str(image.destination),
                source_digest=source_digest,
                digest=root.digest if root else "",
                previous=tag.previous,
                outcome=outcome,
                bytes=writer.bytes_sent,
                error=str(error or ""),
                found=tag.found,
                cause=error.cause if error else "",
                signer=signer,
            )
            self._totals.emit(_with_text(result, self._job))

        if error or not root:
            report(
                "failed", SourceGoneError(str(error)) if isinstance(error, NotFoundError) else error
            )
            return
        try:
            await self._bring_up_to_date(image, root, writer, tag)
        except ToolError as failure:
            report("failed", failure)
        except asyncio.CancelledError:
            if tag.found is not None:  # what is known of the tag, so that nobody has to guess
                report("copied" if tag.sent and tag.found == root.digest else "skipped")
            raise
        else:
            report(self._outcome(writer, tag.previous))

    async def _bring_up_to_date(
        self, image: ImageSpec, wanted: Descriptor, writer: ImageWriter, tag: TagWriter
    ) -> None:
        source, target = writer.source, writer.target
        if self._prefetcher.is_likely_missing(image.destination, source):
            spawn(self._find_referrers(source, wanted, thorough=True))  # the finder keeps them
        to_tag = await tag.start(wanted.digest, self._prefetcher.get(image.destination))
        if to_tag and not self._job.dry_run:
            target.expect_writes(source.name if source.store is target.store else "")
        referrers = spawn(self._find_referrers(source, wanted, to_tag or self._job.deep))
        graph = None
        if to_tag or self._job.deep:
            graph = await _load(source, wanted.digest)
            await writer.copy_contents(graph, tag.read_ahead)
        found = await referrers
        if graph and (found or not to_tag):  # referrers first, so that the tag is never unsigned
            await writer.ensure_manifest(graph.root)
        await gather_all(copy_referrers(writer, of_subject) for of_subject in found)
        if (to_tag or writer.written) and not self._job.dry_run:
            self._report_parts(image, graph.manifests if graph else [], writer.written)
        if graph and to_tag:
            writer.wrote = True
            await tag.write(graph.root)

    def _report_parts(
        self, image: ImageSpec, manifests: list[Manifest], written: list[str]
    ) -> None:
        own = [manifest.digest for manifest in manifests]
        referrers = sorted(set(written).difference(own))
        if own[1:] or referrers:
            self._totals.emit(events.Parts(str(image.destination), own[1:], referrers))

    async def _record_previous(self, image: ImageSpec, previous: str, digest: str) -> None:
        self._totals.emit(events.Moving(str(image.destination), previous, digest))
        await self._wait_until_stored()

    async def _find_referrers(
        self, source: Repository, root: Descriptor, thorough: bool
    ) -> list[Referrers]:
        return (
            await self._referrer_finder.find(source, root, thorough) if self._job.referrers else []
        )

    def _target(self, destination: Reference) -> Repository:
        return self._stores.repository(destination.location)

    def _outcome(self, writer: ImageWriter, previous: str) -> str:
        if not writer.wrote:
            return "unchanged"
        if not self._job.dry_run:
            return "copied"
        return "changed" if previous else "new"


async def _load(source: Repository, digest: str) -> Graph:
    try:
        await source.manifest(digest)
    except NotFoundError as error:
        raise SourceGoneError(f"The source no longer has {digest}. {error}") from None
    return await load_graph(source, digest)


def _with_text(result: events.Image, job: JobSpec) -> events.Image:
    dry_run = job.dry_run
    line = f"{result.outcome:<10} {result.source} -> {result.destination}"
    if result.outcome == "skipped" or (result.outcome == "unchanged" and not job.log_unchanged):
        return result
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
    if result.signer:
        details.append(f"signed by key {show(result.signer)}")
    return result._replace(text=f"{line} ({', '.join(details)})")
