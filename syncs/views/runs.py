"""The forms and buttons that start a sync."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.jobs.models import TaskRun
from portal.jobs.pages import follow
from portal.pages import Request
from portal.roles import requires
from syncs.forms.release import ReleaseForm
from syncs.models import SyncRun
from syncs.previews import confirm, start_previews
from syncs.starting import retry_failed, run_again, start_sync


@requires("syncs.start_sync")
def sync_release(request: Request) -> HttpResponse:
    form = ReleaseForm(request.POST if request.method == "POST" else None)

    def page() -> HttpResponse:
        return render(request, "syncs/sync_release.html", {"title": "Sync a release", "form": form})

    if not form.is_valid():
        return page()
    if "preview" in request.POST:
        return follow(request, lambda caller: start_previews([form.order], caller), page)
    return follow(request, lambda caller: [start_sync(form.order, caller)], page)


@requires("syncs.start_sync")
@require_POST
def repeat_run(request: Request, run_id: int) -> HttpResponse:
    run = get_object_or_404(SyncRun, pk=run_id)
    repeat = retry_failed if "failed" in request.POST else run_again
    return follow(request, lambda caller: [repeat(run, caller)], lambda: redirect(run))


@requires("syncs.start_sync")
@require_POST
def confirm_preview(request: Request, run_id: int) -> HttpResponse:
    run = get_object_or_404(TaskRun, pk=run_id, kind__in=["preview", "check"])
    return follow(request, lambda caller: [confirm(run, caller)], lambda: redirect(run))
