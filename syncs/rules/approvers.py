"""Who may decide on a run that waits for approval."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from portal.accounts.identities import is_service_account
from portal.jobs.models import TaskRun
from syncs.models import Approval, Region
from syncs.models.request import Purpose, SyncRequest
from syncs.rules.access import Access


def pending() -> QuerySet[Approval]:
    return Approval.objects.filter(state=Approval.State.PENDING)


def is_approver(user: User) -> bool:
    """Of any region."""
    has_right = user.has_perm("syncs.approve_sync") or user.teams.exclude(approves=None).exists()
    return has_right and not is_service_account(user)


def decidable_by(user: User) -> QuerySet[Approval]:
    """Administrators approve every region, and a team's members those that it approves."""
    if is_service_account(user):
        return pending().none()
    others = pending().exclude(run__actor_id=user.pk)
    if user.has_perm("syncs.approve_sync"):
        return others
    return others.filter(region__in=Region.objects.filter(approvers__members=user))


def why_not_decide(user: User, run: TaskRun) -> str:
    """For a user who may decide on none of the run's pending approvals."""
    if is_service_account(user):
        return "A service account approves nothing."
    if run.actor_id == user.pk:
        return "You asked for this run, so another person must decide on it."
    asked = pending().filter(run=run.pk).values_list("region_name", flat=True)
    return f"You do not have the right to approve syncs to {', '.join(asked) or 'its regions'}."


def why_not_skip(user: User, request: SyncRequest) -> str:
    """Why the user may not skip the approval in an emergency, or "" if they may."""
    if request.purpose == Purpose.COPY:
        return "Only an undo or a restore may skip approval."
    if is_service_account(user):
        return "Only a person may skip approval."
    return Access.of_user(user).refusal(request)
