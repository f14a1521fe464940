"""Starts the plans that are due. A chore, so it runs each minute on one host."""

import logging
from datetime import datetime

from django.core.exceptions import ValidationError
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.models import Status, TaskRun, Trigger
from syncs.models import SyncPlan, SyncRun
from syncs.models.request import plan_order
from syncs.runs.submit import index_regions, start_syncs

logger = logging.getLogger(__name__)


def fire_due(now: datetime | None = None) -> None:
    now = now or timezone.now()
    with queue.locked():
        for plan in SyncPlan.objects.filter(next_due__lte=now).order_by("next_due", "pk"):
            try:
                _fire(plan)
            except ValidationError as error:
                logger.error("Plan %s cannot start: %s", plan, error.message)
            # Counted from now, so that however many times were missed, one run catches up.
            SyncPlan.objects.filter(pk=plan.pk).update(next_due=plan.first_time_after(now))


def _fire(plan: SyncPlan) -> None:
    order, key = plan_order(plan), f"schedule:{plan.pk}:{plan.next_due}"
    if SyncRun.objects.filter(key=key).exists():
        return
    waiting = TaskRun.objects.queued("sync").filter(status=Status.WAITING, syncrun__plan=plan.name)
    if other := waiting.first():
        reason = f"run {other.pk} of this plan is still waiting."
    else:
        try:
            start_syncs([order.new_run(key=key)], queue.Caller(None, Trigger.SCHEDULE))
        except queue.QueueFull:
            reason = "the queue is full."
        else:
            return
    skipped = order.new_run(key=key, trigger=Trigger.SCHEDULE, status=Status.CANCELLED)
    skipped.message, skipped.finished_at = f"Skipped: {reason}", timezone.now()
    skipped.save()
    index_regions([skipped])
