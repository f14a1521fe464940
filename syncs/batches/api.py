from django.core.exceptions import ValidationError
from django.http import Http404
from ninja import Field, Router, Schema, Status

from portal.jobs import models
from portal.ui.pages import UserRequest
from syncs.history.schemas import RunOut, SyncIn, caller_with, starter
from syncs.models import SyncPlan, SyncRun
from syncs.models.request import plan_order
from syncs.runs.submit import start_syncs
from syncs.validation import at_field

router = Router(tags=["Batches"])
MAX_ENTRIES = 1000


class BatchIn(Schema, extra="forbid"):
    plans: list[str] = Field([], max_length=MAX_ENTRIES, description="Names. These go first.")
    syncs: list[SyncIn] = Field([], max_length=MAX_ENTRIES)
    stop_on_failure: bool = Field(False, description="Then cancel what has not started.")


class BatchOut(Schema):
    id: int
    status: models.Status
    runs: list[RunOut]


def _describe(runs: list[SyncRun]) -> dict[str, object]:
    return {"id": runs[0].batch_id, "status": models.Batch.status_of(runs), "runs": runs}


@router.post("batches", response={202: BatchOut})
def start_batch(request: UserRequest, body: BatchIn) -> Status[dict[str, object]]:
    """Accepts all of the syncs, or none."""
    caller, runs = starter(request), []
    for number, name in enumerate(body.plans):
        with at_field(f"plans.{number}"):
            runs.append(plan_order(SyncPlan.named(name)).new_run())
    for number, sync in enumerate(body.syncs):
        with at_field(f"syncs.{number}"):
            runs.append(sync.new_run(caller))
    if not runs:
        raise ValidationError("Give at least one plan or sync.")
    batch = models.Batch(stop_on_failure=body.stop_on_failure)
    return Status(202, _describe(start_syncs(runs, caller, batch)))


@router.get("batches/{id:batch_id}", response=BatchOut)
def get_batch(request: UserRequest, batch_id: int) -> dict[str, object]:
    caller_with(request, "syncs.view_syncrun", "see runs")
    runs = SyncRun.objects.filter(batch_id=batch_id).defer("request", "locked_paths").order_by("pk")
    if not runs:
        raise Http404
    return _describe(list(runs))
