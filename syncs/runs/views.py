"""The buttons on a run's page."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.jobs.models import TaskRun
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest
from syncs.models import SyncRun
from syncs.runs.follow_ups import confirm, retry_failed, run_again


@requires("syncs.start_sync")
@require_POST
def repeat_run(request: UserRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(SyncRun, pk=run_id)
    repeat = retry_failed if "failed" in request.POST else run_again
    return submit_and_redirect(request, lambda caller: [repeat(run, caller)], lambda: redirect(run))


@requires("syncs.start_sync")
@require_POST
def confirm_preview(request: UserRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(TaskRun, pk=run_id, kind__in=["preview", "check"])
    return submit_and_redirect(
        request, lambda caller: [confirm(run, caller)], lambda: redirect(run)
    )
