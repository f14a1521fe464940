from datetime import datetime
from typing import Annotated

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, ModelSchema, Query, Router, Schema, Status
from ninja.pagination import CursorPagination, paginate

from portal.history.paging import Cursor
from portal.jobs import queue
from portal.ui.pages import UserRequest
from syncs.history.filters import RunFilter
from syncs.history.schemas import RunDetail, RunOut, SyncIn, caller_with, starter
from syncs.models import ImageResult, SyncRun
from syncs.models.images import Outcome
from syncs.runs.submit import retry_failed, run_again, start_syncs

router = Router(tags=["Runs"])


class RunQuery(Schema):
    status: str = ""
    region: str = ""
    plan: str = ""
    actor: str = ""
    trigger: str = ""
    start: str = Field("", description="The first day, in the site's time zone.")
    end: str = Field("", description="The last day.")


class LineOut(Schema):
    number: int
    at: datetime
    level: str
    text: str


class OutputOut(Schema):
    lines: list[LineOut]
    cursor: int = Field(description="Send it as `after` for the next lines.")
    done: bool = Field(description="The run has finished, and there are no more lines.")


class ImageOut(ModelSchema):
    class Meta:
        model = ImageResult
        fields = [
            *("source", "destination", "source_region", "destination_region", "source_digest"),
            *("digest", "previous_digest", "outcome", "bytes_sent", "error", "at"),
        ]


def _run(request: UserRequest, run_id: int) -> SyncRun:
    caller_with(request, "syncs.view_syncrun", "see runs")
    return get_object_or_404(SyncRun, pk=run_id)


@router.post("syncs", response={202: RunDetail}, summary="Sync a release")
def sync_release(request: UserRequest, body: SyncIn) -> Status[SyncRun]:
    """Replies 429 when the queue is full, and 409 when `taskid` belongs to another sync."""
    caller = starter(request)
    return Status(202, start_syncs([body.new_run(caller)], caller)[0])


@router.get("runs", response=list[RunOut])
@paginate(CursorPagination, ordering=("-position",))
def list_runs(request: UserRequest, query: Query[RunQuery]) -> QuerySet[SyncRun]:
    caller_with(request, "syncs.view_syncrun", "see runs")
    wanted = RunFilter(query.model_dump())
    if not wanted.is_valid():
        raise ValidationError(wanted.errors.as_data())
    return wanted.in_order(Cursor()).defer("request", "locked_paths")


@router.get("runs/{id:run_id}", response=RunDetail)
def get_run(request: UserRequest, run_id: int) -> SyncRun:
    return _run(request, run_id)


@router.get("runs/{id:run_id}/output", response=OutputOut)
def get_output(
    request: UserRequest,
    run_id: int,
    after: Annotated[int, Field(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Field(ge=1, le=5000)] = 1000,
) -> dict[str, object]:
    run = _run(request, run_id)
    lines = list(run.lines.filter(number__gt=after).order_by("number").values()[:limit])
    cursor = lines[-1]["number"] if lines else after
    return {"lines": lines, "cursor": cursor, "done": run.is_finished and cursor >= run.line_count}


@router.get("runs/{id:run_id}/images", response=list[ImageOut])
@paginate(CursorPagination, ordering=("destination",))
def list_images(
    request: UserRequest, run_id: int, outcome: Outcome | None = None
) -> QuerySet[ImageResult]:
    images = _run(request, run_id).images.all()
    return images.filter(outcome=outcome) if outcome else images


@router.post("runs/{id:run_id}/cancel", response=RunDetail)
def cancel_run(request: UserRequest, run_id: int) -> SyncRun:
    queue.cancel(_run(request, run_id), request.user)
    return _run(request, run_id)


@router.post("runs/{id:run_id}/again", response={202: RunDetail}, summary="Run again")
def repeat_run(request: UserRequest, run_id: int) -> Status[SyncRun]:
    return Status(202, run_again(_run(request, run_id), starter(request)))


@router.post("runs/{id:run_id}/retry", response={202: RunDetail}, summary="Retry failed images")
def retry_run(request: UserRequest, run_id: int) -> Status[SyncRun]:
    caller = starter(request)
    return Status(202, retry_failed(_run(request, run_id), caller))
