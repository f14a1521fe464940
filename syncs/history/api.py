"""Reading runs."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, ModelSchema, Query, Router, Schema
from ninja.pagination import CursorPagination, paginate

from portal.history.paging import Cursor
from portal.jobs import pages
from portal.jobs.callers import require
from portal.jobs.models import TaskRun
from portal.ui.pages import UserRequest
from syncs.history.filters import RunFilter
from syncs.history.schemas import RunDetail, RunOut
from syncs.models import ImageResult, SyncRun
from syncs.models.images import Outcome
from syncs.models.request import Mode

router = Router(tags=["Runs"])


AnyOutcome = Literal[*Outcome.values, "new", "changed", "missing", "unknown"]  # type: ignore[valid-type]


class RunQuery(Schema):
    status: str = ""
    region: str = Field("", description="The source, or any destination.")
    from_region: str = ""
    to_region: str = ""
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
    replaced_foreign: bool | None = Field(None, description="Transship had not put it there.")

    class Meta:
        model = ImageResult
        fields = [
            *("source", "destination", "source_region", "destination_region", "source_digest"),
            *("digest", "previous_digest", "outcome", "bytes_sent", "error", "at"),
            *("expected_digest", "cause", "referrers_sent", "signer", "approver"),
        ]


def visible_run(request: UserRequest, run_id: int) -> TaskRun:
    """A run of any kind that is about images."""
    require(request.user, "syncs.view_syncrun", "see runs")
    if sync := SyncRun.objects.filter(pk=run_id).first():
        return sync
    get_object_or_404(TaskRun.objects.only("pk"), pk=run_id, kind__in=[*Mode, "verify"])
    return pages.visible_run(request.user, run_id)


def visible_sync(request: UserRequest, run_id: int) -> SyncRun:
    require(request.user, "syncs.view_syncrun", "see runs")
    return get_object_or_404(SyncRun, pk=run_id)


@router.get("runs", response=list[RunOut])
@paginate(CursorPagination, ordering=("-position",))
def list_runs(request: UserRequest, query: Query[RunQuery]) -> QuerySet[SyncRun]:
    require(request.user, "syncs.view_syncrun", "see runs")
    wanted = RunFilter(query.model_dump())
    if not wanted.is_valid():
        raise ValidationError(wanted.errors.as_data())
    return wanted.in_order(Cursor()).defer("request", "locked_paths")


@router.get("runs/{id:run_id}", response=RunDetail)
def get_run(request: UserRequest, run_id: int) -> TaskRun:
    return visible_run(request, run_id)


@router.get("runs/{id:run_id}/output", response=OutputOut)
def get_output(
    request: UserRequest,
    run_id: int,
    after: Annotated[int, Field(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Field(ge=1, le=5000)] = 1000,
) -> dict[str, object]:
    run = visible_run(request, run_id)
    lines = list(run.lines.filter(number__gt=after).order_by("number").values()[:limit])
    cursor = lines[-1]["number"] if lines else after
    return {"lines": lines, "cursor": cursor, "done": run.is_finished and cursor >= run.line_count}


@router.get("runs/{id:run_id}/images", response=list[ImageOut])
@paginate(CursorPagination, ordering=("destination",))
def list_images(
    request: UserRequest, run_id: int, outcome: AnyOutcome | None = None
) -> QuerySet[Any]:
    """For a verification: the tags that were not in place. `previous_digest` is what they had."""
    run = visible_run(request, run_id)
    if isinstance(run, SyncRun):
        return run.results(outcome or "")
    images = run.previewed.all()
    return images.filter(outcome=outcome) if outcome else images
