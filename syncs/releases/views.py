from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.jobs.lanes import wait_reason
from portal.jobs.models import TaskRun
from portal.jobs.pages import page_for
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest, render_live
from syncs.models import ReleaseCheck
from syncs.models.request import Mode, SyncRequest
from syncs.registries.fields import RegionField
from syncs.releases import matrix
from syncs.releases.checks import confirm_regions, is_stale, regions_behind, start_check
from syncs.releases.forms import ReleaseForm, SourceForm
from syncs.releases.pages import CheckPage
from syncs.releases.suggestions import suggestions
from syncs.rules.access import Access
from syncs.runs.views import form_page


@requires("syncs.view_syncplan")
def release_page(request: UserRequest) -> HttpResponse:
    """Shows the latest check of a release. Posting to it starts a new one."""
    form = SourceForm(request.GET or None, access=_offered(request))
    context: dict[str, Any] = {"title": "Releases", "form": form}
    if not form.is_valid():
        return render(request, "syncs/releases.html", context | {"recent": _recent_checks(request)})
    registry, release = form.registry, form.release
    if request.method == "POST":
        here = request.get_full_path()
        return submit_and_redirect(
            request, lambda caller: [start_check(registry, release, caller)], to=here
        )
    checks = ReleaseCheck.objects.filter(registry=registry, release=release)
    check = checks.order_by("pk").last()
    if check and not page_for(check).may_view(request.user):
        check = None  # it compared regions beyond this member's grants
    if check:
        page = matrix.page_of(check, request.GET.get("page"))
        context |= {
            "page": page,
            "release_query": urlencode({name: request.GET[name] for name in form.fields}) + "&",
            "lines": matrix.matrix(check, list(page)),
            "asked": SyncRequest.of(check),
            "troubles": check.troubles,
            "behind": regions_behind(check),
            "left_out": check.left_out.count(),
            "confirmed": check.followers.first(),
            "wait_reason": wait_reason(check),
            "may_start": CheckPage(check).may_start(request.user),
        }
    context |= {"check": check, "release": release, "stale": not check or is_stale(check)}
    live = bool(check and not check.is_finished)
    return render_live(request, "syncs/releases.html", "syncs/matrix.html", context, live=live)


def _offered(request: UserRequest) -> Access:
    """Whoever may read the set-up is shown the checks of every region."""
    reads_all = request.user.has_perm("syncs.view_registry")
    return Access() if reads_all else Access.of_user(request.user)


def _recent_checks(request: UserRequest) -> list[ReleaseCheck]:
    latest = (
        ReleaseCheck.objects.exclude(registry=None)
        .select_related("registry__region")
        .defer("request")
        .order_by("-pk")[:100]
    )
    by_subject: dict[tuple[int | None, str], ReleaseCheck] = {}
    for check in latest:
        by_subject.setdefault((check.registry_id, check.release), check)
    visible = (each for each in by_subject.values() if page_for(each).may_view(request.user))
    return list(islice(visible, 10))


@requires("syncs.start_sync")
@require_POST
def suggest_releases(request: UserRequest) -> HttpResponse:
    try:
        registry = RegionField().clean(request.POST.get("source_region"))
    except ValidationError:
        return HttpResponse()
    product = request.POST.get("source_product", "").strip().lower()
    found = suggestions(registry, product, Access.of_user(request.user))
    return render(request, "syncs/suggestions.html", found)


@requires("syncs.start_sync")
def sync_release(request: UserRequest) -> HttpResponse:
    return form_page(request, ReleaseForm, "syncs/sync_release.html", "Sync a release")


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
