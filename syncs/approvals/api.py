from ninja import Body, Field, Router, Schema

from portal.jobs.models import TaskRun
from portal.ui.pages import UserRequest
from syncs.approvals import decisions
from syncs.history.api import visible_sync
from syncs.history.schemas import RunDetail

router = Router(tags=["Approval"])


class DecisionIn(Schema, extra="forbid"):
    reason: str = Field(default="", description="It is kept with the decision.")


class EmergencyIn(Schema, extra="forbid"):
    reason: str = Field(description="It is audited, and sent to every notice target concerned.")


@router.post("runs/{id:run_id}/approve", response=RunDetail, summary="Approve a run")
def approve(
    request: UserRequest,
    run_id: int,
    body: Body[DecisionIn] = DecisionIn(),  # noqa: B008
) -> TaskRun:
    """It then copies the digests that `GET runs/ID/images` shows, and replaces no others."""
    decisions.approve(visible_sync(request, run_id).pk, request.user, body.reason)
    return visible_sync(request, run_id)


@router.post("runs/{id:run_id}/reject", response=RunDetail, summary="Reject a run")
def reject(
    request: UserRequest,
    run_id: int,
    body: Body[DecisionIn] = DecisionIn(),  # noqa: B008
) -> TaskRun:
    decisions.reject(visible_sync(request, run_id).pk, request.user, body.reason)
    return visible_sync(request, run_id)


@router.post("runs/{id:run_id}/skip-approval", response=RunDetail, summary="Skip approval")
def skip_approval(request: UserRequest, run_id: int, body: EmergencyIn) -> TaskRun:
    """In an emergency, for an undo or a restore that waits."""
    decisions.skip(visible_sync(request, run_id).pk, request.user, body.reason)
    return visible_sync(request, run_id)
