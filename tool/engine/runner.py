"""Runs a job and tells of it in events. The portal and the command line both come through here."""

import asyncio
import time
from contextlib import AsyncExitStack, closing

from tool.cache import Hints
from tool.copy.image_copier import Checkpoint, Copier
from tool.copy.totals import Tally
from tool.engine.inspection import inspect
from tool.errors import ToolError
from tool.http.retry import Retries
from tool.protocol.events import Chosen, Emit, Finished, Selected
from tool.protocol.spec import JobSpec
from tool.select.reporter import Report
from tool.select.selector import Chooser
from tool.stores.pool import Stores
from tool.tasks import spawn, spawning
from tool.units import count

PROGRESS_SECONDS = 0.25


async def no_checkpoint() -> None:
    """Where nobody stores the events, there is nothing to wait for."""


async def run(
    job: JobSpec, emit: Emit, connections: AsyncExitStack, checkpoint: Checkpoint = no_checkpoint
) -> Finished:
    """Returns the closing event. A sync that is cancelled returns one too, with its counts.

    Closing the connections is left to the caller, as that waits for any DNS lookup under way.
    """
    with closing(Hints(job.cache)) as hints:
        stores = Stores(job, Retries(job.retries if job.action == "sync" else 0, emit), hints)
        connections.push_async_callback(stores.close)
        if job.action == "sync":
            return await _sync(job, stores, hints, Tally(emit), checkpoint)
        async with spawning():
            return await inspect(stores, next(iter(job.registries)), emit)


async def _sync(
    job: JobSpec, stores: Stores, hints: Hints, tally: Tally, checkpoint: Checkpoint
) -> Finished:
    started, error = time.monotonic(), ""
    try:
        async with spawning():
            await _choose_and_copy(job, stores, hints, tally, checkpoint)
    except ToolError as refusal:
        error = str(refusal)
    except asyncio.CancelledError:
        error = "Stopped."
    tally.show_progress()
    return tally.finished(time.monotonic() - started, job.dry_run, error)


async def _choose_and_copy(
    job: JobSpec, stores: Stores, hints: Hints, tally: Tally, checkpoint: Checkpoint
) -> None:
    for location in job.sources() | job.destinations():
        stores.store(location)  # each starts to connect
    copier = Copier(job, stores, hints, tally, checkpoint)
    chooser = Chooser(job, stores, hints, Report(tally.emit, job.dry_run), copier.look_ahead)
    choices = await chooser.choose()
    for image, resolved in choices:
        tally.emit(Chosen(str(image.source), str(image.destination), resolved.source_digest))
    tally.emit(Selected(len(choices), f"Chose {count(len(choices), 'image')}"))
    await checkpoint()
    spawn(_keep_up(tally, hints))
    await copier.copy(choices)


async def _keep_up(tally: Tally, hints: Hints) -> None:
    while True:
        tally.show_progress()
        hints.save()  # a run that is killed still tells the next where its blobs went
        await asyncio.sleep(PROGRESS_SECONDS)
