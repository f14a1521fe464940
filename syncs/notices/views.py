"""The notices on a sync's page, which outlast the page's own polling."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from portal.accounts.roles import requires
from portal.ui.pages import UserRequest
from syncs.models import SyncRun


@requires("syncs.view_syncrun")
@never_cache
def run_notices(request: UserRequest, run_id: int) -> HttpResponse:
    sync = get_object_or_404(SyncRun.objects.defer("request"), pk=run_id)
    return render(request, "syncs/run_notices.html", {"sync": sync})
