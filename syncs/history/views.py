from django.http import HttpRequest, HttpResponse

from portal.accounts.roles import requires
from portal.history.lists import render_list
from syncs.history.filters import ImageFilter, RunFilter, TraceFilter


@requires("syncs.view_syncrun")
def runs(request: HttpRequest) -> HttpResponse:
    return render_list(request, "history/runs.html", RunFilter, "Runs")


@requires("syncs.view_imageresult")
def images(request: HttpRequest) -> HttpResponse:
    return render_list(request, "history/images.html", ImageFilter, "Images")


@requires("syncs.view_imageresult")
def trace(request: HttpRequest) -> HttpResponse:
    return render_list(request, "history/trace.html", TraceFilter, "Where did this go?")
