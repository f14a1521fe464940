from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpResponse
from django.shortcuts import render

from portal.jobs.pages import follow
from portal.pages import Request
from syncs.forms.release import ReleaseForm
from syncs.starting import start_sync


@login_required
@permission_required("syncs.start_sync", raise_exception=True)
def sync_release(request: Request) -> HttpResponse:
    form = ReleaseForm(request.POST) if request.method == "POST" else ReleaseForm()

    def page() -> HttpResponse:
        return render(request, "syncs/sync_release.html", {"title": "Sync a release", "form": form})

    if form.is_valid():
        return follow(request, lambda caller: [start_sync(form.order, caller)], otherwise=page)
    return page()
