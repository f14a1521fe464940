from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.jobs.lanes import wait_reason
from portal.jobs.models import TaskRun
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest, render_live
from syncs.models import ReleaseCheck
from syncs.models.request import Mode, SyncRequest
from syncs.registries.fields import RegionField
from syncs.releases import matrix
from syncs.releases.checks import confirm_regions, is_stale, regions_behind, start_check
from syncs.releases.forms import ReleaseForm, SourceForm
from syncs.releases.suggestions import suggestions
from syncs.runs.views import form_page


@requires("syncs.view_registry")
def release_page(request: UserRequest) -> HttpResponse:
    """Shows the latest check of a release. Posting to it starts a new one."""
    form = SourceForm(request.GET or None)
    context: dict[str, Any] = {"title": "Releases", "form": form}
    if not form.is_valid():
        return render(request, "syncs/releases.html", context | {"recent": _recent_checks()})
    registry, release = form.registry, form.release
    if request.method == "POST":
        here = request.get_full_path()
        return submit_and_redirect(
            request, lambda caller: [start_check(registry, release, caller)], to=here
        )
    checks = ReleaseCheck.objects.filter(registry=registry, release=release)
    if check := checks.order_by("pk").last():
        lines = matrix.matrix(check)
        context |= {
            "lines": lines,
            "asked": SyncRequest.of(check),
            "troubles": matrix.troubles(lines),
            "behind": regions_behind(check),
            "left_out": check.left_out.count(),
            "confirmed": check.followers.first(),
            "wait_reason": wait_reason(check),
        }
    context |= {"check": check, "release": release, "stale": not check or is_stale(check)}
    live = bool(check and not check.is_finished)
    return render_live(request, "syncs/releases.html", "syncs/matrix.html", context, live=live)


def _recent_checks() -> list[ReleaseCheck]:
    latest = (
        ReleaseCheck.objects.exclude(registry=None)
        .select_related("registry__region")
        .defer("request")
        .order_by("-pk")[:100]
    )
    by_subject: dict[tuple[int | None, str], ReleaseCheck] = {}
    for check in latest:
        by_subject.setdefault((check.registry_id, check.release), check)
    return list(by_subject.values())[:10]


@requires("syncs.start_sync")
@require_POST
def suggest_releases(request: UserRequest) -> HttpResponse:
    try:
        registry = RegionField().clean(request.POST.get("source_region"))
    except ValidationError:
        return HttpResponse()
    product = request.POST.get("source_product", "").strip().lower()
    return render(request, "syncs/suggestions.html", suggestions(registry, product))


@requires("syncs.start_sync")
def sync_release(request: UserRequest) -> HttpResponse:
    form = ReleaseForm(request.POST if request.method == "POST" else None)
    return form_page(request, form, "syncs/sync_release.html", "Sync a release")


@requires("syncs.start_sync")
@require_POST
def confirm_preview(request: UserRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(TaskRun, pk=run_id, kind__in=[Mode.PREVIEW, Mode.CHECK])
    if earlier := run.followers.first():
        messages.info(request, f"{run} was confirmed already. This is the sync that came of it.")
        return redirect(earlier)
    regions = request.POST.getlist("regions") if "picked" in request.POST else None
    return submit_and_redirect(
        request, lambda caller: [confirm_regions(run, regions, caller)], lambda: redirect(run)
    )
