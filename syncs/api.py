from datetime import datetime

from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from portal.jobs import queue
from portal.jobs.models import Trigger
from portal.jobs.queue import Caller
from portal.pages import Request
from syncs.forms.release import ReleaseForm
from syncs.models import SyncRun
from syncs.orders import Order
from syncs.starting import start_sync

router = Router()


class SyncIn(Schema, extra="forbid"):
    source_region: str
    source_product: str
    source_version: str
    dst_region: str | list[str] = Field(description="One region, or several.")
    dst_product: str = Field("", description="By default the source's.")
    dst_version: str = Field("", description="By default the source's.")
    timeout: int | None = Field(None, description="Seconds; by default one hour.")
    taskid: str | int | None = Field(
        None, description="Your own key: sending it again returns the same run."
    )

    def order(self) -> Order:
        regions = [self.dst_region] if isinstance(self.dst_region, str) else self.dst_region
        form = ReleaseForm(self.model_dump() | {"dst_region": regions})
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        return form.order


class ImageCounts(Schema):
    copied: int
    unchanged: int
    failed: int


class RunOut(Schema):
    id: int
    status: str
    message: str
    title: str
    taskid: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    attempts: int
    images: ImageCounts
    bytes_sent: int

    @staticmethod
    def resolve_images(run: SyncRun) -> SyncRun:
        return run


def _caller(request: Request) -> Caller:
    return Caller(request.user, Trigger.API)


def _run(request: Request, run_id: int) -> SyncRun:
    _caller(request).require("syncs.view_syncrun", "see runs")
    return get_object_or_404(SyncRun, pk=run_id)


@router.post("syncs", response={202: RunOut})
def sync_release(request: Request, body: SyncIn) -> Status[SyncRun]:
    caller = _caller(request)
    caller.require("syncs.start_sync", "start syncs")
    taskid = "" if body.taskid is None else str(body.taskid)
    return Status(202, start_sync(body.order(), caller, taskid))


@router.get("runs/{int:run_id}", response=RunOut)
def get_run(request: Request, run_id: int) -> SyncRun:
    return _run(request, run_id)


@router.post("runs/{int:run_id}/cancel", response=RunOut)
def cancel_run(request: Request, run_id: int) -> SyncRun:
    queue.cancel(_run(request, run_id), request.user)
    return _run(request, run_id)
