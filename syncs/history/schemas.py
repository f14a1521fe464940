"""What more than one part of the API takes or gives."""

from datetime import datetime

from django.core.exceptions import ValidationError
from ninja import Field, Schema

from portal.jobs.lanes import wait_reason
from portal.jobs.models import Status, Trigger
from portal.jobs.queue import Caller
from portal.ui.pages import UserRequest
from syncs.models import SyncRun
from syncs.releases.forms import ReleaseForm
from syncs.runs.submit import keyed_run


def caller_with(request: UserRequest, permission: str, to: str) -> Caller:
    caller = Caller(request.user, Trigger.API)
    caller.require(permission, to)
    return caller


def starter(request: UserRequest) -> Caller:
    return caller_with(request, "syncs.start_sync", "start syncs")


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

    def new_run(self, caller: Caller) -> SyncRun:
        regions = [self.dst_region] if isinstance(self.dst_region, str) else self.dst_region
        form = ReleaseForm(self.model_dump() | {"dst_region": regions})
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        return keyed_run(form.order, caller, "" if self.taskid is None else str(self.taskid))


class ImageCounts(Schema):
    copied: int
    unchanged: int
    failed: int


class RunOut(Schema):
    id: int
    status: Status
    message: str
    title: str
    plan: str
    taskid: str
    actor: str
    trigger: Trigger
    batch_id: int | None
    origin_id: int | None = Field(description="The first run, if this one repeats or retries it.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    attempts: int
    images: ImageCounts
    bytes_sent: int
    bytes_saved: int

    @staticmethod
    def resolve_images(run: SyncRun) -> SyncRun:
        return run


class RunDetail(RunOut):
    @staticmethod
    def resolve_message(run: SyncRun) -> str:
        return f"{run.message} {wait_reason(run)}".strip()
