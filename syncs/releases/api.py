from django.core.exceptions import ValidationError
from ninja import Body, Field, Router, Schema, Status

from portal.jobs.models import TaskRun
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.history.api import visible_run
from syncs.history.schemas import RunDetail
from syncs.models.request import Mode
from syncs.releases.checks import confirm_regions

router = Router(tags=["Runs"])


class ConfirmIn(Schema, extra="forbid"):
    regions: list[str] | None = Field(
        default=None,
        max_length=1000,
        description="By default all of a preview's, and those of a release check that have had "
        "the product before.",
    )


@router.post("runs/{id:run_id}/confirm", response={202: RunDetail}, summary="Confirm a preview")
def confirm_preview(
    request: UserRequest,
    run_id: int,
    body: Body[ConfirmIn] = ConfirmIn(),  # noqa: B008
) -> Status[TaskRun]:
    """Syncs exactly the digests that it showed. Asked twice, it gives the same run."""
    caller = api_starter(request.user)
    run = visible_run(request, run_id)
    if run.kind not in (Mode.PREVIEW, Mode.CHECK):
        raise ValidationError(f"{run} is not a preview, so there is nothing to confirm.")
    return Status(202, confirm_regions(run, body.regions, caller))
