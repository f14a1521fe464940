from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.jobs.pages import follow
from portal.pages import Request
from syncs.forms.release import ReleaseForm
from syncs.models import SyncRun
from syncs.starting import retry_failed, run_again, start_sync


@login_required
@permission_required("syncs.start_sync", raise_exception=True)
def sync_release(request: Request) -> HttpResponse:
    form = ReleaseForm(request.POST) if request.method == "POST" else ReleaseForm()

    def page() -> HttpResponse:
        return render(request, "syncs/sync_release.html", {"title": "Sync a release", "form": form})

    if form.is_valid():
        return follow(request, lambda caller: [start_sync(form.order, caller)], otherwise=page)
    return page()


@login_required
@require_POST
def repeat_run(request: Request, run_id: int) -> HttpResponse:
    run = get_object_or_404(SyncRun, pk=run_id)
    repeat = retry_failed if "failed" in request.POST else run_again
    return follow(request, lambda caller: [repeat(run, caller)], lambda: redirect(run))
