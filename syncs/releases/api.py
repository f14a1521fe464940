from django.core.exceptions import ValidationError
from ninja import Field, Router, Schema, Status

from portal.jobs.models import TaskRun
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.history.schemas import RunDetail
from syncs.models.request import SyncRequest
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


@router.post("syncs", response={202: RunDetail}, summary="Sync a release")
def sync_release(request: UserRequest, body: SyncIn) -> Status[TaskRun]:
    """Replies 429 when the queue is full, and 409 when `taskid` belongs to another sync."""
    caller = api_starter(request.user)
    return Status(202, submit([body.request()], caller)[0])
