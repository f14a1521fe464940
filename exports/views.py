from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from exports import access
from exports.forms import ExportForm
from exports.starting import start_export
from portal.jobs.lanes import wait_reason
from portal.jobs.pages import cancel_as
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest, render_live

EXPORTS_A_PAGE = 25


@login_required
def exports_page(request: UserRequest, everyone: bool = False) -> HttpResponse:
    form = ExportForm(request.user, request.POST if request.method == "POST" else None)

    def page() -> HttpResponse:
        exports = access.exports_of(request.user, everyone=everyone)
        listed = Paginator(exports, EXPORTS_A_PAGE).get_page(request.GET.get("page"))
        context = {"title": "Exports", "form": form, "exports": listed, "everyone": everyone}
        live = any(not export.is_finished for export in listed)
        return render_live(request, "exports/exports.html", "exports/list.html", context, live=live)

    if form.is_valid():
        return submit_and_redirect(
            request, lambda caller: [start_export(form, caller)], otherwise=page
        )
    return page()


@login_required
def export_page(request: UserRequest, export_id: int) -> HttpResponse:
    export = access.visible_export(request.user, export_id)
    # Whoever watches it finish gets the file unasked, as does one whose export outran the page.
    fetch = bool(request.htmx) or (export.is_young and export.actor_id == request.user.pk)
    context = {"title": export.title, "export": export, "run": export, "fetch": fetch}
    context["wait_reason"] = wait_reason(export)
    live = not export.is_finished
    return render_live(request, "exports/export.html", "exports/state.html", context, live=live)


@login_required
@require_POST
def cancel_export(request: UserRequest, export_id: int) -> HttpResponse:
    export = access.visible_export(request.user, export_id)
    cancel_as(request.user, export)
    return redirect(export)


@login_required
@require_GET
def download_export(request: UserRequest, export_id: int) -> HttpResponseBase:
    try:
        return access.download(request.user, export_id)
    except access.Unavailable as error:
        context = {"title": "Nothing to download", "reason": error, "export_id": export_id}
        return render(request, "exports/unavailable.html", context, status=error.status)
