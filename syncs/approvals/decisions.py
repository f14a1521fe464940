"""What becomes of a run that waits for approval."""

from datetime import datetime

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from portal.audit.trail import record
from portal.jobs import queue
from portal.jobs.kinds import Verdict
from portal.jobs.models import Status, TaskRun
from syncs.models import Approval, ImageResult, Registry
from syncs.models.request import SyncRequest
from syncs.notices.queueing import queue_approval_notices
from syncs.rules.approvers import decidable_by, is_approver, pending, why_not_decide, why_not_skip
from syncs.validation import clean_reason

State = Approval.State


def approve(run_id: int, user: User, comment: str = "") -> None:
    """For every region that the user may approve. The run goes on when none is left."""
    with queue.locked():
        run, approvals = _to_decide(run_id, user, State.APPROVED)
        if approvals:
            _note_approver(run, approvals, user.username)
            regions = _decide(run, approvals, State.APPROVED, user, comment, "approve")
            _go_on(run, f"{user.username} approved it for {regions}.")


def reject(run_id: int, user: User, comment: str = "") -> None:
    with queue.locked():
        run, approvals = _to_decide(run_id, user, State.REJECTED)
        if approvals:
            regions = _decide(run, approvals, State.REJECTED, user, comment, "reject")
            message = f"{user.username} rejected it for {regions}. {clean_reason(comment)}"
            run.cancelled_by = user.username
            queue.settle(run, Verdict(Status.CANCELLED, message.strip()))


def skip(run_id: int, user: User, reason: str) -> None:
    """Lets an undo or a restore go on at once, and tells everybody."""
    with queue.locked():
        run = TaskRun.objects.select_for_update().get(pk=run_id)
        if refusal := why_not_skip(user, SyncRequest.of(run)):
            raise queue.Forbidden(refusal)
        if not clean_reason(reason):
            raise ValidationError({"reason": "Say what the emergency is."})
        _require_waiting(run)
        approvals = pending().filter(run=run_id)
        regions = _decide(run, approvals, State.SKIPPED, user, reason, "skip approval")
        _go_on(run, f"{user.username} skipped the approval for {regions} in an emergency.")
        queue_approval_notices(run, "approval.skipped")


def give_reason(run_id: int, user: User, reason: str) -> None:
    """For a run that was asked for without one. Once given, it stays as approvers have seen it."""
    with queue.locked():
        run = TaskRun.objects.select_for_update().get(pk=run_id)
        if run.actor_id != user.pk:
            raise queue.Forbidden("Only whoever asked for a run may give its reason.")
        _require_waiting(run)
        if SyncRequest.of(run).reason:
            raise ValidationError(f"{run} has a reason already.")
        if not (reason := clean_reason(reason)):
            raise ValidationError({"reason": "Enter a reason or a ticket."})
        run.request["reason"] = reason
        run.revision += 1
        run.save()
        record("give reason", run, actor=user, details={"title": run.title, "reason": reason})


def expire_due(now: datetime | None = None) -> None:
    """A periodic task."""
    with queue.locked():
        due = pending().filter(expires_at__lte=now or timezone.now())
        for run in TaskRun.objects.select_for_update().filter(pk__in=due.values("run")):
            approvals = pending().filter(run=run.pk)
            regions = _decide(run, approvals, State.EXPIRED, None, "", "expire")
            message = f"The request expired: nobody approved it for {regions} in time."
            queue.settle(run, Verdict(Status.CANCELLED, message))


def _to_decide(run_id: int, user: User, state: str) -> tuple[TaskRun, QuerySet[Approval]]:
    """The approvals are none if the user has made this very decision already."""
    run = TaskRun.objects.select_for_update().get(pk=run_id)
    approvals = decidable_by(user).filter(run=run_id)
    if not approvals:
        if Approval.objects.filter(run=run_id, state=state, decided_by=user.username).exists():
            return run, approvals
        if run.is_held or not is_approver(user) or run.actor_id == user.pk:
            raise queue.Forbidden(why_not_decide(user, run))
    _require_waiting(run)
    return run, approvals


def _require_waiting(run: TaskRun) -> None:
    if not run.is_held:
        state = run.message if run.is_finished else "It may still be choosing its images."
        raise ValidationError(f"{run} is not waiting for approval. {state}")
    if pending().filter(run=run.pk, expires_at__lte=timezone.now()).exists():
        raise ValidationError(f"The request of {run} has expired. Start it again.")


def _decide(
    run: TaskRun,
    approvals: QuerySet[Approval],
    state: str,
    user: User | None,
    comment: str,
    action: str,
) -> str:
    """Returns the regions' names."""
    regions, comment = [each.region_name for each in approvals], clean_reason(comment)
    name = user.username if user else ""
    Approval.objects.filter(pk__in=[each.pk for each in approvals]).update(
        state=state, decided_by=name, decided_at=timezone.now(), comment=comment
    )
    details = {"title": run.title, "regions": regions, "reason": comment}
    record(action, run, actor=name, details={key: text for key, text in details.items() if text})
    return ", ".join(regions)


def _note_approver(run: TaskRun, approvals: QuerySet[Approval], name: str) -> None:
    registries = Registry.objects.filter(region__in=[each.region_id for each in approvals])
    ids = set(registries.values_list("pk", flat=True))
    rows = ImageResult.objects.filter(run=run.pk, outcome="pending")
    for host in {d.host for d in SyncRequest.of(run).destinations if d.registry_id in ids}:
        rows.filter(destination__startswith=f"{host}/").update(approver=name)


def _go_on(run: TaskRun, news: str) -> None:
    if left := ", ".join(pending().filter(run=run.pk).values_list("region_name", flat=True)):
        message = f"{news} It still needs approval for {left}."
        queue.settle(run, Verdict(Status.WAITING, message, hold=True))
    else:
        queue.release(run, news)
