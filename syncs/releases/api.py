from django.core.exceptions import ValidationError
from ninja import Body, Field, Router, Schema, Status

from portal.jobs.models import TaskRun
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.history.api import visible_run
from syncs.history.schemas import RunDetail
from syncs.models.request import Mode, SyncRequest
from syncs.releases.checks import confirm_regions
from syncs.releases.forms import ReleaseForm
from syncs.runs.submit import submit

router = Router(tags=["Runs"])
MAX_TASKID_LENGTH = 200


class SyncIn(Schema, extra="forbid"):
    source_region: str
    source_product: str
    source_version: str
    dst_region: str | list[str] = Field(description="One region, or several.")
    dst_product: str | None = Field(None, description="By default the source's.")
    dst_version: str | None = Field(None, description="By default the source's.")
    timeout: int | None = Field(None, description="Seconds; by default one hour.")
    taskid: str | int | None = Field(
        None, description="Your own key: sending it again returns the same run."
    )

    def request(self) -> SyncRequest:
        regions = [self.dst_region] if isinstance(self.dst_region, str) else self.dst_region
        form = ReleaseForm(self.model_dump() | {"dst_region": regions})
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        taskid = "" if self.taskid is None else str(self.taskid)
        if len(taskid) > MAX_TASKID_LENGTH or not taskid.isprintable():
            message = f"Use up to {MAX_TASKID_LENGTH} printable characters."
            raise ValidationError({"taskid": message})
        return form.request.changed(taskid=taskid)


class OneSyncIn(SyncIn):
    dry_run: bool = Field(False, description="Only preview it. Confirm the preview to sync.")


class ConfirmIn(Schema, extra="forbid"):
    regions: list[str] | None = Field(
        default=None,
        max_length=1000,
        description="By default all of a preview's, and those of a release check that have had "
        "the product before.",
    )


@router.post("syncs", response={202: RunDetail}, summary="Sync a release")
def sync_release(request: UserRequest, body: OneSyncIn) -> Status[TaskRun]:
    """Replies 429 when the queue is full, and 409 when `taskid` belongs to another sync."""
    caller, mode = api_starter(request.user), Mode.PREVIEW if body.dry_run else Mode.SYNC
    return Status(202, submit([body.request().changed(mode=mode)], caller)[0])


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
