"""What can be done with a run."""

from django.core.exceptions import ValidationError
from ninja import Body, Router, Status

from portal.jobs.models import TaskRun
from portal.jobs.pages import cancel_as
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.history.api import visible_run, visible_sync
from syncs.history.schemas import RunDetail
from syncs.models import SyncRun
from syncs.runs.follow_ups import retry_failed, run_again, undo
from syncs.runs.schemas import Previewable

router = Router(tags=["Runs"])


@router.post("runs/{id:run_id}/cancel", response=RunDetail)
def cancel_run(request: UserRequest, run_id: int) -> TaskRun:
    cancel_as(request.user, visible_run(request, run_id))
    return visible_run(request, run_id)


@router.post("runs/{id:run_id}/again", response={202: RunDetail}, summary="Run again")
def repeat_run(request: UserRequest, run_id: int) -> Status[TaskRun]:
    return Status(202, run_again(visible_sync(request, run_id), api_starter(request.user)))


@router.post("runs/{id:run_id}/retry", response={202: RunDetail}, summary="Retry failed images")
def retry_run(request: UserRequest, run_id: int) -> Status[TaskRun]:
    caller = api_starter(request.user)
    return Status(202, retry_failed(visible_sync(request, run_id), caller))


@router.post("runs/{id:run_id}/undo", response={202: RunDetail}, summary="Undo a run")
def undo_run(
    request: UserRequest,
    run_id: int,
    body: Body[Previewable] = Previewable(),  # noqa: B008
) -> Status[TaskRun]:
    """Puts back each digest that the run replaced, and blocks the undone digest on that tag."""
    caller = api_starter(request.user)
    run = visible_run(request, run_id)
    if not isinstance(run, SyncRun):
        raise ValidationError(f"{run} is not a sync: it wrote nothing that could be undone.")
    return Status(202, undo(run, caller, body.mode()))
