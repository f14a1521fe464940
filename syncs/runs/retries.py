"""When a sync tries again by itself, after a failure that may pass."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from portal.jobs.kinds import Verdict
from portal.jobs.models import Status
from syncs.models import SyncRun
from syncs.models.images import Cause, Outcome

FIRST_DELAY, MAX_DELAY = 2, 60  # seconds
LEAST_ATTEMPT = 3  # with fewer seconds left, an attempt would only time out and hide the cause


def start_clock(sync: SyncRun) -> None:
    """Call when an attempt starts. An automatic retry has only what is left of the timeout."""
    if not sync.failing_since:
        times_out_at = timezone.now() + timedelta(seconds=sync.timeout)
        SyncRun.objects.filter(pk=sync.pk).update(times_out_at=times_out_at)


def seconds_left(sync: SyncRun) -> float:
    if not (sync.failing_since and sync.times_out_at):
        return sync.timeout
    return (sync.times_out_at - timezone.now()).total_seconds()


def try_again(sync: SyncRun, rows: QuerySet[Any], failure: str) -> Verdict | None:
    """Asks for another attempt, if the failure of one of these rows may pass and time is left."""
    may_pass = Q(cause=Cause.TRANSIENT) | Q(outcome=Outcome.UNSETTLED)
    if not rows.filter(may_pass).exists():
        return None
    sync.failing_since = sync.failing_since or timezone.now()
    failing_for = (timezone.now() - sync.failing_since).total_seconds()
    left = min(settings.SYNC_RETRY_SECONDS - failing_for, seconds_left(sync) - LEAST_ATTEMPT)
    if left < 1:
        return None
    SyncRun.objects.filter(pk=sync.pk).update(failing_since=sync.failing_since)
    delay = min(max(failing_for, FIRST_DELAY), MAX_DELAY, left)
    return Verdict(Status.WAITING, f"{failure.rstrip('.')}. It is tried again by itself.", delay)
