"""What the home page shows."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Case, Count, Max, Q, Sum, When
from django.utils import timezone

from portal.jobs.models import Status, TaskRun
from syncs.models import Inspection, Region, SyncRun

SHOWN = 8
ATTENTION_DAYS = 7
CHART_DAYS = 14


def unfinished() -> tuple[list[TaskRun], int]:
    """The first of the syncs in the queue, running ones first, and how many more there are."""
    runs = TaskRun.objects.queued("sync").defer("request", "locked_paths")
    first = list(runs.order_by("status", "queue_entry")[:SHOWN])
    return first, runs.count() - len(first)


def unresolved_failures() -> list[TaskRun]:
    """The latest failure of each sync that has not succeeded since."""
    since = timezone.now() - timedelta(ATTENTION_DAYS)
    latest = (
        TaskRun.objects.filter(created_at__gte=since)
        .values("title")
        .annotate(
            failed=Max("pk", filter=Q(kind="sync", status=Status.FAILED)),
            succeeded=Max("pk", filter=Q(kind="sync", status=Status.SUCCEEDED), default=0),
        )
    )
    ids = sorted(row["failed"] for row in latest if (row["failed"] or 0) > row["succeeded"])
    failures = TaskRun.objects.filter(pk__in=ids[-SHOWN:])
    return list(failures.defer("request", "locked_paths").order_by("-pk"))


@dataclass(frozen=True)
class Day:
    date: date
    succeeded: int = 0
    failed: int = 0
    sent: int = 0
    saved: int = 0


def recent_days() -> list[Day]:
    """By the viewer's calendar, oldest first."""
    dates = [timezone.localdate() - timedelta(ago) for ago in range(CHART_DAYS)]
    starts = [datetime.combine(day, time.min, timezone.get_current_timezone()) for day in dates]
    days_ago = Case(*(When(created_at__gte=start, then=ago) for ago, start in enumerate(starts)))
    totals: Any = SyncRun.objects.filter(created_at__gte=starts[-1]).values_list(days_ago)
    found = {
        ago: figures
        for ago, *figures in totals.annotate(
            successes=Count("pk", filter=Q(status=Status.SUCCEEDED)),
            failures=Count("pk", filter=Q(status=Status.FAILED)),
            sent=Sum("bytes_sent"),
            saved=Sum("bytes_saved"),
        )
    }
    return [Day(dates[ago], *found.get(ago, ())) for ago in reversed(range(CHART_DAYS))]


def first_steps() -> dict[str, bool] | None:
    """How far a newcomer has come, until there is a sync."""
    if SyncRun.objects.exists():
        return None
    regions = Region.objects.exclude(registries=None).count()
    tested = Inspection.objects.filter(result="ok").exists()
    return {"source": regions >= 1, "destination": regions >= 2, "tested": tested}
