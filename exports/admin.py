"""Adds export actions to the admin's lists of history."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpResponse

from exports.formats import FORMATS
from exports.forms import ExportForm
from exports.logs import LOG_TYPES
from exports.models import AdminList
from exports.starting import start_export
from portal.jobs.models import TaskRun
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest


def export_action(log_type: str, extension: str) -> Any:
    def export(list_admin: Any, request: UserRequest, rows: QuerySet[Any]) -> HttpResponse | None:
        if rows.model is TaskRun and rows.exclude(kind="sync").exists():
            if not rows.filter(kind="sync").exists():
                messages.error(request, "Only syncs can be exported, and none of these is one.")
                return None
            messages.warning(request, "The selected jobs that are not syncs are left out.")
        data: dict[str, Any] = {"log_type": log_type, "format": extension}
        listing = None
        if request.POST.get("select_across") == "1":  # these may be millions
            listing = AdminList(model=rows.model._meta.label, query=request.GET.urlencode())
        else:
            data["ids"] = request.POST.getlist(admin.helpers.ACTION_CHECKBOX_NAME)
        form = ExportForm(request.user, data)
        return submit_and_redirect(request, lambda caller: [start_export(form, caller, listing)])

    export.__name__ = f"export_{extension}"
    what = "sync runs" if log_type == "runs" else "rows"  # the list of runs has other jobs too
    description = f"Export selected {what} ({FORMATS[extension].label})"
    return admin.action(export, description=description, permissions=["view"])


for name, log in LOG_TYPES.items():
    for model in (log.filter.model, *log.filter.model._meta.get_parent_list()):
        if admin.site.is_registered(model):
            listed: Any = admin.site.get_model_admin(model)
            listed.actions = [*listed.actions, *(export_action(name, each) for each in FORMATS)]
