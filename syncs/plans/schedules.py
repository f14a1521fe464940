"""Starts the plans that are due. A periodic task, so it runs each minute on one host."""

import logging
from datetime import datetime

from django.core.exceptions import ValidationError
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.models import Status, Trigger
from syncs.callers import SCHEDULER
from syncs.models import SyncPlan, SyncRun
from syncs.runs.submit import record_refused, record_skipped, submit

logger = logging.getLogger(__name__)


def fire_due(now: datetime | None = None) -> None:
    now = now or timezone.now()
    due = SyncPlan.objects.filter(next_due__lte=now).order_by("next_due", "pk")
    for plan_id in list(due.values_list("pk", flat=True)):
        with queue.locked():  # for each plan, so that many on one minute hold up nothing else
            if not (plan := due.filter(pk=plan_id).first()):
                continue
            try:
                _fire(plan)
            except ValidationError as error:
                logger.error("Plan %s cannot start: %s", plan, error.message)
            # Counted from now, so that however many times were missed, one run catches up.
            SyncPlan.objects.filter(pk=plan.pk).update(next_due=plan.first_time_after(now))


def _fire(plan: SyncPlan) -> None:
    request = plan.request(due_at=plan.next_due)
    waiting = SyncRun.objects.filter(status=Status.WAITING, plan=plan)  # also for approval
    if other := waiting.exclude(trigger=Trigger.PUSH).first():  # that covers only a part
        reason = f"Skipped: run {other.pk} of this plan is still waiting."
        record_skipped(request, SCHEDULER, reason)
        return
    try:
        submit([request], SCHEDULER)
    except queue.QueueFull:
        record_skipped(request, SCHEDULER, "Skipped: the queue is full.")
    except queue.Forbidden as error:
        record_refused(request, SCHEDULER, error)
