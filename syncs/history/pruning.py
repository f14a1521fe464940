"""Removes old output, and old runs that changed nothing, if the site is set to."""

from datetime import datetime, time, timedelta
from time import monotonic
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import PROTECT, Exists, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from portal.audit.trail import record
from portal.jobs.models import UNFINISHED, Batch, OutputLine, TaskRun
from syncs.history.totals import keep_totals
from syncs.models import ImageResult, OpenFailure, RunRegion, SyncRun, Verification

RUNS_A_STEP = 100
ROWS_A_STEP = 5000  # lines, and as many image results
SECONDS_A_MINUTE = 2
PARTS = (OutputLine, ImageResult, RunRegion)  # these go with their run


def prune(now: datetime | None = None) -> None:
    """A periodic task. It goes by whole days, so that it works once a day and not all the time."""
    if not settings.KEEP_OUTPUT_DAYS:
        return
    day = timezone.localdate(now) - timedelta(settings.KEEP_OUTPUT_DAYS)
    before = datetime.combine(day, time.min, timezone.get_current_timezone())
    deadline = monotonic() + SECONDS_A_MINUTE
    while _step(before) and monotonic() < deadline:
        pass


@transaction.atomic
def _step(before: datetime) -> bool:
    """Returns whether there was anything to do."""
    due = TaskRun.objects.filter(pruned=False, created_at__lt=before).exclude(status__in=UNFINISHED)
    sizes = due.order_by("created_at").values_list("pk", "syncrun__unchanged", "syncrun__failed")
    ids: list[int] = []
    results = 0
    for pk, unchanged, failed in sizes[:RUNS_A_STEP]:
        results += (unchanged or 0) + (failed or 0)
        if not ids or results <= ROWS_A_STEP:
            ids.append(pk)
    if not ids:
        return False
    some = OutputLine.objects.filter(run__in=ids).values("pk")[:ROWS_A_STEP]
    lines, runs = OutputLine.objects.filter(pk__in=some).delete()[0], 0
    if lines < ROWS_A_STEP:
        TaskRun.objects.filter(pk__in=ids).update(pruned=True, line_count=0)
        runs = _delete(_changed_nothing(ids))
    details = {"before": before.date(), "lines of output": lines, "runs": runs}
    record("prune", "history", details=details)
    return True


def _changed_nothing(ids: list[int]) -> QuerySet[TaskRun]:
    """Less those that anything refers to, such as a tag's timeline or a later run."""
    runs = TaskRun.objects.filter(pk__in=ids).exclude(kind="export")
    runs = runs.exclude(Q(syncrun__copied__gt=0) | Q(syncrun__unsettled__gt=0))
    runs = runs.exclude(Exists(OpenFailure.objects.filter(run=OuterRef("pk"))))
    kinds: tuple[type[Model], ...] = (TaskRun, SyncRun, Verification)
    links: set[Any] = {
        link for kind in kinds for link in kind._meta.get_fields(include_hidden=True)
    }
    for link in links:
        if getattr(link, "on_delete", None) is PROTECT and link.related_model not in PARTS:
            field = link.remote_field
            referring = field.model._base_manager.filter(**{field.attname: OuterRef("pk")})
            runs = runs.exclude(Exists(referring))
    return runs


def _delete(runs: QuerySet[TaskRun]) -> int:
    batches = dict(runs.values_list("pk", "batch"))
    keep_totals(SyncRun.objects.filter(pk__in=batches))
    for part in (ImageResult, RunRegion):
        part.objects.filter(run__in=batches).delete()
    TaskRun.objects.filter(pk__in=batches).delete()
    Batch.objects.filter(pk__in=batches.values(), runs=None).delete()
    return len(batches)
