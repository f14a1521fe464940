from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.http import Http404
from ninja import Field, Router, Schema, Status

from portal.jobs import models
from portal.jobs.callers import require
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.history.schemas import RunOut
from syncs.models import SyncPlan, SyncRun
from syncs.runs.submit import submit
from syncs.starting.api import SyncIn
from syncs.validation import at_field

router = Router(tags=["Batches"])
MAX_ENTRIES = 1000


class BatchIn(Schema, extra="forbid"):
    plans: list[str] = Field([], max_length=MAX_ENTRIES, description="Names. These go first.")
    syncs: list[SyncIn] = Field([], max_length=MAX_ENTRIES)
    stop_on_failure: bool = Field(False, description="Then cancel what has not started.")
    in_order: bool = Field(False, description="Start each when the one before has succeeded.")


class BatchOut(Schema):
    id: int
    status: models.Status
    runs: list[RunOut]


def _describe(runs: Sequence[models.TaskRun]) -> dict[str, object]:
    return {"id": runs[0].batch_id, "status": models.Batch.status_of(runs), "runs": runs}


@router.post("batches", response={202: BatchOut})
def start_batch(request: UserRequest, body: BatchIn) -> Status[dict[str, object]]:
    """Accepts all of the syncs, or none."""
    caller, requests = api_starter(request.user), []
    for number, name in enumerate(body.plans):
        with at_field(f"plans.{number}"):
            requests.append(SyncPlan.named(name).request())
    for number, sync in enumerate(body.syncs):
        with at_field(f"syncs.{number}"):
            requests.append(sync.request())
    if not requests:
        raise ValidationError("Give at least one plan or sync.")
    batch = models.Batch(stop_on_failure=body.stop_on_failure, in_order=body.in_order)
    return Status(202, _describe(submit(requests, caller, batch)))


@router.get("batches/{id:batch_id}", response=BatchOut)
def get_batch(request: UserRequest, batch_id: int) -> dict[str, object]:
    require(request.user, "syncs.view_syncrun", "see runs")
    runs = SyncRun.objects.filter(batch_id=batch_id).defer("request", "locked_paths").order_by("pk")
    if not runs:
        raise Http404
    return _describe(list(runs))
