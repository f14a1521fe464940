from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import FileResponse
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError
from ninja.pagination import CursorPagination, paginate

from exports import access
from exports.formats import FORMATS
from exports.forms import ExportForm
from exports.logs import LOG_TYPES
from exports.models import Export
from exports.starting import start_export
from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from portal.jobs.pages import cancel_as
from portal.ui.pages import UserRequest

router = Router(tags=["Exports"])


class ExportIn(Schema, extra="forbid"):
    log_type: str = Field(description=f"One of {', '.join(LOG_TYPES)}.")
    format: str = Field("xlsx", description=f"One of {', '.join(FORMATS)}.")
    start: str | None = Field(None, description="The first day, as YYYY-MM-DD.")
    end: str | None = Field(None, description="The last day, which is included.")
    timezone: str | None = Field(None, description="Such as Asia/Shanghai. By default the site's.")
    filters: dict[str, str] = Field({}, description="As in the query string of the log's list.")

    def form_data(self) -> dict[str, Any]:
        if log := LOG_TYPES.get(self.log_type.strip().lower()):
            known = [name for name in log.filter.base_fields if name not in ("start", "end")]
            if unknown := self.filters.keys() - known:
                message = f"This log has no filter {min(unknown)[:60]!r}. Use {', '.join(known)}."
                raise ValidationError({"filters": message})
        zone = (self.timezone or "").strip() or settings.TIME_ZONE
        return self.filters | self.model_dump(exclude={"filters"}) | {"timezone": zone}


class ExportOut(Schema):
    id: int
    status: str
    message: str
    title: str
    log_type: str
    format: str
    timezone: str = Field(alias="time_zone")
    rows: int = Field(description="While it runs, the rows done so far.")
    size: int | None
    sha256: str
    ready: bool = Field(alias="is_ready", description="Its file can be downloaded.")
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None

    @staticmethod
    def resolve_rows(export: Export) -> int:
        return export.progress.get("done", 0) if export.rows is None else export.rows


@router.post("exports", response={202: ExportOut})
def create_export(request: UserRequest, body: ExportIn) -> Status[Export]:
    form = ExportForm(request.user, body.form_data())
    return Status(202, start_export(form, Caller(request.user, Trigger.API)))


@router.get("exports", response=list[ExportOut])
@paginate(CursorPagination, ordering=("-pk",))
def list_exports(request: UserRequest, everyone: bool = False) -> QuerySet[Export]:
    """Your own, newest first. An administrator may ask for everyone's."""
    return access.exports_of(request.user, everyone=everyone)


@router.get("exports/{id:export_id}", response=ExportOut)
def get_export(request: UserRequest, export_id: int) -> Export:
    return access.visible_export(request.user, export_id)


@router.get("exports/{id:export_id}/download")
def download_export(request: UserRequest, export_id: int) -> FileResponse:
    """The file. 409 until there is one, and 410 once it has expired."""
    try:
        return access.download(request.user, export_id)
    except access.Unavailable as error:
        raise HttpError(error.status, str(error)) from None


@router.post("exports/{id:export_id}/cancel", response=ExportOut)
def cancel_export(request: UserRequest, export_id: int) -> Export:
    cancel_as(request.user, access.visible_export(request.user, export_id))
    return access.visible_export(request.user, export_id)
