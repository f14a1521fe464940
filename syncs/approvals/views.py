from collections.abc import Callable

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.jobs.callers import Caller
from portal.jobs.models import TaskRun
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest
from syncs.models import SyncRun


@requires("syncs.view_syncrun")
@require_POST
def decide(
    request: UserRequest, run_id: int, decision: Callable[[int, User, str], None]
) -> HttpResponse:
    run = get_object_or_404(SyncRun, pk=run_id)

    def act(caller: Caller) -> list[TaskRun]:
        decision(run_id, request.user, request.POST.get("reason", ""))
        return [run]

    return submit_and_redirect(request, act, lambda: redirect(run), to=run.get_absolute_url())
