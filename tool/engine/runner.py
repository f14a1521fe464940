"""Runs a job and reports it as events, for both the portal and the command line."""

import asyncio
import time
from contextlib import AsyncExitStack, closing

from tool.cache import Cache
from tool.copy.image_copier import ImageCopier, WaitUntilStored
from tool.copy.totals import Totals
from tool.engine.inspection import inspect
from tool.errors import ToolError
from tool.http.preconnect import Preconnector
from tool.http.retry import Retries
from tool.protocol.events import Chosen, Emit, Finished, Log, Selected
from tool.protocol.spec import JobSpec
from tool.select.all_or_none import require_all
from tool.select.blocks import apply_blocks
from tool.select.echoes import without_echoes
from tool.select.fallbacks import with_whole_sources
from tool.select.reporter import SelectionReporter
from tool.select.selector import Selector
from tool.selected import SelectedImage
from tool.stores.pool import StorePool
from tool.stores.prefetch import TagPrefetcher
from tool.tasks import spawn, task_scope
from tool.units import count
from tool.verify.tags import TagVerifier

PROGRESS_SECONDS = 0.25


async def no_wait() -> None:
    """Stands in for `WaitUntilStored` when nothing stores the events."""


async def run(
    job: JobSpec,
    emit: Emit,
    connections: AsyncExitStack,
    wait_until_stored: WaitUntilStored = no_wait,
    preconnector: Preconnector | None = None,
) -> Finished:
    """Runs the job and returns its `Finished` event, also when a sync is cancelled.

    The caller closes `connections`, because closing waits for any DNS lookup in progress.
    """
    with closing(Cache(job.cache)) as cache:
        retries = Retries(0 if job.action == "inspect" else job.retries, emit)
        stores = StorePool(job, retries, cache, preconnector or Preconnector())
        connections.push_async_callback(stores.close)
        if job.action == "sync":
            return await _sync(job, stores, cache, Totals(emit, job.earlier), wait_until_stored)
        async with task_scope():
            if job.action == "verify":
                return await TagVerifier(job, stores, emit).verify()
            return await inspect(stores, next(iter(job.registries)), emit)


async def _sync(
    job: JobSpec,
    stores: StorePool,
    cache: Cache,
    totals: Totals,
    wait_until_stored: WaitUntilStored,
) -> Finished:
    started, error = time.monotonic(), ""
    try:
        async with task_scope():
            await _select_and_copy(job, stores, cache, totals, wait_until_stored)
    except ToolError as failure:
        error = str(failure)
    except asyncio.CancelledError:
        error = "Stopped."
    totals.show_progress(stopped=bool(error))
    return totals.finished(time.monotonic() - started, job.dry_run, error)


async def _select_and_copy(
    job: JobSpec,
    stores: StorePool,
    cache: Cache,
    totals: Totals,
    wait_until_stored: WaitUntilStored,
) -> None:
    for location in job.sources() | job.destinations():
        stores.store(location)  # each starts to connect
    job = job._replace(images=await with_whole_sources(job.images, stores))
    prefetcher = TagPrefetcher(stores, cache)
    selector = Selector(job, stores, cache, SelectionReporter(totals.emit, job.dry_run), prefetcher)
    selected = await selector.select()
    if job.all_or_none:
        await require_all(selected, stores, totals.emit)
    if job.echoes:
        selected = await without_echoes(selected, job, prefetcher, totals.emit)
    selected = apply_blocks(selected, job, totals.emit)
    if job.signed_by:
        from tool.verify.signatures import check_signatures  # only now: it loads cryptography

        selected = await check_signatures(selected, job, stores)
    for image, resolved in selected:
        names = str(image.source), str(image.destination)
        totals.emit(Chosen(*names, resolved.source_digest, resolved.signer))
    totals.emit(Selected(len(selected), f"Chose {count(len(selected), 'image')}"))
    await wait_until_stored()
    spawn(_report_periodically(totals, cache))
    copier = ImageCopier(job, stores, cache, totals, prefetcher, wait_until_stored)
    if job.first and not job.dry_run:
        await _copy_in_order(copier, selected, job.first, totals)
    else:
        await copier.copy(selected)


async def _copy_in_order(
    copier: ImageCopier, selected: list[SelectedImage], first: str, totals: Totals
) -> None:
    await copier.copy([item for item in selected if item.image.destination.location.host == first])
    rest = [item for item in selected if item.image.destination.location.host != first]
    if rest and totals.has_failures:
        totals.emit(Log(f"{first} does not have every image, so the others get none.", "warning"))
        await copier.skip(rest)
    else:
        await copier.copy(rest)


async def _report_periodically(totals: Totals, cache: Cache) -> None:
    while True:
        totals.show_progress()
        cache.save()  # so that the next run finds these blobs even if this one is killed
        await asyncio.sleep(PROGRESS_SECONDS)
