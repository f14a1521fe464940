"""Queues notices."""

import logging
import uuid
from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from portal.jobs import queue
from portal.jobs.callers import SYSTEM, Caller
from portal.jobs.models import Batch, Status, TaskRun
from syncs.models import Region
from syncs.models.frozen import Frozen
from syncs.models.notices import Notice, NoticeTarget
from syncs.models.request import SyncRequest
from syncs.notices.scope import targets_of_region, targets_of_sync

logger = logging.getLogger(__name__)
TIMEOUT = 120  # the sender gives up long before, so that the attempt can be repeated


class NoticeRequest(Frozen):
    message_id: str  # the same in every attempt, so that a receiver can tell a repeat
    event: str = ""  # if it is about an approval


def queue_notices(run: TaskRun) -> None:
    """Call in the transaction that ends a sync, so that a restart can lose no notice."""
    When = NoticeTarget.When
    wanted = [When.ALWAYS, When.FAILURE] if run.status == Status.FAILED else [When.ALWAYS]
    _queue(run, targets_of_sync(SyncRequest.of(run)).filter(when__in=wanted), sync_id=run.pk)


def queue_drift_notices(run: TaskRun) -> None:
    """Call in the transaction that ends a verification."""
    region = Region.objects.filter(verifications=run.pk).first()
    _queue(run, targets_of_region(region).filter(drift=True), verify_run_id=run.pk)


def queue_approval_notices(run: TaskRun, event: str) -> None:
    """`event` is "approval.requested", or "approval.skipped", which no target may turn off."""
    targets = targets_of_sync(SyncRequest.of(run))
    wanted = targets if event == "approval.skipped" else targets.filter(approvals=True)
    _queue(run, wanted, event, sync_id=run.pk)


def _queue(run: TaskRun, targets: QuerySet[NoticeTarget], event: str = "", **about: int) -> None:
    try:
        with transaction.atomic():  # a savepoint: no fault here undoes the run's result
            what = f"Report run {run.pk}"
            enabled = targets.filter(enabled=True)
            if notices := [_notice(each, what, event, **about) for each in enabled]:
                queue.enqueue_all(notices, SYSTEM)
    except Exception:
        logger.exception("The notices of run %s could not be queued", run.pk)
        queue.note(run, "Its notices could not be queued; the workers' log has more.")
        run.save(update_fields=["line_count"])


def send_tests(targets: Iterable[NoticeTarget], caller: Caller) -> list[Notice]:
    caller.require("syncs.change_noticetarget", "send test notices")
    notices = [_notice(target, "Send a test") for target in targets]
    return queue.enqueue_all(notices, caller, Batch() if len(notices) > 1 else None)


def _notice(target: NoticeTarget, what: str, event: str = "", **about: int) -> Notice:
    return Notice(
        kind="notice",
        title=f"{what} to {target}",
        **about,
        target_name=target.name,
        target_id=target.pk,
        request=NoticeRequest(message_id=f"msg_{uuid.uuid4().hex}", event=event).stored(),
        timeout=TIMEOUT,
    )
