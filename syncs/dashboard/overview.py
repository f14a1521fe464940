"""What the home page shows."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import Case, Count, Exists, OuterRef, Q, Sum, When
from django.utils import timezone

from portal.jobs.models import Status, TaskRun
from syncs.models import OpenFailure, Region, Registry, SyncRun
from syncs.rules.approvers import decidable_by, pending

SHOWN = 8
APPROVALS_SHOWN = 50
CHART_DAYS = 14


def unfinished() -> tuple[list[TaskRun], int]:
    """The first of the syncs in the queue, running ones first, and how many more there are."""
    runs = TaskRun.objects.queued("sync").defer("request", "locked_paths")
    first = list(runs.order_by("status", "queue_entry")[:SHOWN])
    return first, runs.count() - len(first)


def awaiting_approval(user: User) -> list[tuple[TaskRun, bool]]:
    """Each with whether this user may decide on it. Those come first, and then the oldest."""
    mine = Exists(decidable_by(user).filter(run=OuterRef("pk")))
    runs = TaskRun.objects.filter(pk__in=pending().values("run")).annotate(mine=mine)
    shown = runs.defer("request", "locked_paths").order_by("-mine", "pk")[:APPROVALS_SHOWN]
    return [(run, run.mine) for run in shown]


def open_failures(page: str | None) -> Page[TaskRun]:
    """Failed syncs whose images are still not in place, unless somebody has dismissed them."""
    runs = TaskRun.objects.filter(pk__in=OpenFailure.objects.values("run"))
    return Paginator(runs.defer("request", "locked_paths").order_by("-pk"), SHOWN).get_page(page)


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
    tested = regions > 0 and not Registry.objects.exclude(inspection__result="ok").exists()
    return {"source": regions >= 1, "destination": regions >= 2, "tested": tested}
