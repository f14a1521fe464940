"""Who may see and download an export. The pages and the API both ask here."""

import logging
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.utils.cache import add_never_cache_headers

from exports.formats import FORMATS
from exports.logs import LOG_TYPES
from exports.models import Export
from exports.storage import storage_errors
from portal.audit.trail import record
from portal.jobs.models import TaskRun

logger = logging.getLogger(__name__)


class Unavailable(Exception):
    """There is no file to download: not yet (409), no longer (410), or not now (503)."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def is_administrator(user: User) -> bool:
    return user.has_perm("exports.view_export")


def is_owner_or_administrator(user: User, run: TaskRun) -> bool:
    return (run.actor_id is not None and run.actor_id == user.pk) or is_administrator(user)


def exports_of(user: User, *, everyone: bool = False) -> QuerySet[Export]:
    if everyone and not is_administrator(user):
        raise PermissionDenied("Only administrators see other people's exports.")
    mine: dict[str, Any] = {} if everyone else {"actor_id": user.pk}
    # The kind gives SQLite an index; without it, it reads every run.
    return (
        Export.objects.filter(kind="export", **mine)
        .defer("request", "locked_paths")
        .order_by("-pk")
    )


def visible_export(user: User, export_id: int) -> Export:
    export = get_object_or_404(Export, pk=export_id)
    if not is_owner_or_administrator(user, export):
        raise PermissionDenied("This export is somebody else's.")
    return export


def download(user: User, export_id: int) -> FileResponse:
    export = visible_export(user, export_id)
    if not (is_administrator(user) or LOG_TYPES[export.log_type].allows(user)):
        raise PermissionDenied("Your role no longer lets you read this log.")
    if export.is_expired:
        raise Unavailable("This export has expired. Start a new one.", 410)
    if not export.is_ready:
        raise Unavailable(f"This export has no file: its status is {export.status}.", 409)
    try:
        with storage_errors():
            file = default_storage.open(export.stored_names[-1])
    except FileNotFoundError:
        raise Unavailable("This export's file is not in this host's storage.", 410) from None
    except OSError as error:
        logger.error("Export %s cannot be read: %s", export.pk, error)
        message = "The storage did not give the file. Try again; the server's log has the cause."
        raise Unavailable(message, 503) from None
    record("download", export, details={"title": export.title, "sha256": export.sha256})
    content_type = FORMATS[export.format].content_type
    response = FileResponse(
        file, as_attachment=True, filename=export.file_name, content_type=content_type
    )
    add_never_cache_headers(response)
    return response
