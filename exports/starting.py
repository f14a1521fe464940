"""Starting an export. The pages, the admin and the API all come through here."""

from typing import Any

from django.core.exceptions import ValidationError

from exports.formats import FORMATS
from exports.forms import ExportForm
from exports.logs import LOG_TYPES
from exports.models import AdminList, Export, ExportRequest
from portal.jobs import queue
from portal.jobs.callers import Caller

TIMEOUT = 6 * 3600


def start_export(form: ExportForm, caller: Caller, admin_list: AdminList | None = None) -> Export:
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    chosen = form.cleaned_data
    narrowed = ["as listed in the admin"] if admin_list else _in_words(form.filters)
    what = ", ".join([LOG_TYPES[chosen["log_type"]].label, *narrowed])
    export = Export(
        kind="export",
        title=f"{what} ({FORMATS[chosen['format']].label})",
        log_type=chosen["log_type"],
        format=chosen["format"],
        time_zone=chosen["timezone"],
        request=ExportRequest(filters=form.filters, admin_list=admin_list).stored(),
        timeout=TIMEOUT,
    )
    return queue.enqueue_all([export], caller, action="export")[0]


def _in_words(filters: dict[str, Any]) -> list[str]:
    if "ids" in filters:
        return [f"{len(filters['ids'])} selected"]
    words = {"start": "from", "end": "to", "q": "matching", "actor": "by", "username": "of"}
    said = {
        name: f"{words.get(name, name.replace('_', ' '))} {value}"
        for name, value in filters.items()
    }
    days = " ".join(said.pop(name) for name in ("start", "end") if name in said)
    return [each for each in (days, *said.values()) if each]
