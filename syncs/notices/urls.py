"""The notices on a sync's page, which outlast the page's own polling."""

from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.views.decorators.cache import never_cache

from portal.pages import Request
from syncs.models import SyncRun


@login_required
@permission_required("syncs.view_syncrun", raise_exception=True)
@never_cache
def run_notices(request: Request, run_id: int) -> HttpResponse:
    sync = get_object_or_404(SyncRun.objects.defer("request"), pk=run_id)
    return render(request, "syncs/run_notices.html", {"sync": sync})


urlpatterns = [path("runs/<int:run_id>/notices/", run_notices, name="run_notices")]
