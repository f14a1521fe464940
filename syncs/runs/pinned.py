"""Stores the images that a request came with as its run's rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import F

from portal.jobs import queue
from portal.jobs.models import TaskRun
from portal.jobs.steps import ROWS_A_STEP, SECONDS_FOR_STEPS, after_commit
from syncs.models import ImageResult, LeftOut, PreviewImage, SyncRun
from syncs.models.request import Mode, SyncRequest


def store_pinned(added: Sequence[tuple[TaskRun, SyncRequest]]) -> None:
    """Call in the transaction that queues the runs. Many rows are stored after it, in steps."""
    if sum(_size(request) for _, request in added) <= ROWS_A_STEP:
        for run, request in added:
            _store_rows(run, request, 0)
        return
    for run, _ in added:
        TaskRun.objects.filter(pk=run.pk).update(request=run.request | {"storing": True})
        queue.delay(run, SECONDS_FOR_STEPS)
    after_commit(
        partial(_step, run, request, start)
        for run, request in added
        for start in range(0, _size(request), ROWS_A_STEP)
    )


def _size(request: SyncRequest) -> int:
    return max(len(request.images), len(request.left_out))


def _step(run: TaskRun, request: SyncRequest, start: int) -> None:
    with queue.locked():
        # Nothing is added once it has been cancelled, or has failed for want of its rows.
        if unstarted := TaskRun.objects.filter(pk=run.pk, finished_at=None, lease_token=""):
            if _store_rows(run, request, start):
                unstarted.update(request=run.request)
                queue.delay(run, 0)
            unstarted.update(revision=F("revision") + 1)


def _store_rows(run: TaskRun, request: SyncRequest, start: int) -> bool:
    """Returns whether they were the last."""
    regions, part = {e.host: e.region for e in request.endpoints}, slice(start, start + ROWS_A_STEP)
    model = ImageResult if request.mode == Mode.SYNC else PreviewImage
    rows: Any = [
        model(
            run_id=run.pk,
            pinned=True,
            subject=image.subject,
            source=image.source,
            source_region=regions[image.source.partition("/")[0]],
            source_digest=image.digest,
            destination=image.destination,
            destination_region=regions[image.destination.partition("/")[0]],
            expected_digest=image.expected,
            at=run.created_at,
        )
        for image in request.images[part]
    ]
    model._default_manager.bulk_create(rows)
    LeftOut.objects.bulk_create(
        LeftOut(run=run, pinned=True, source=each.source, reason=each.reason)
        for each in request.left_out[part]
    )
    is_last = part.stop >= _size(request)
    if is_last and isinstance(run, SyncRun):
        run.selected = all(each.subject == "image" for each in request.images)
        SyncRun.objects.filter(pk=run.pk).update(selected=run.selected)
    return is_last
