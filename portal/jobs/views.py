from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.cache import cache
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.jobs import lanes
from portal.jobs.models import UNFINISHED, Batch, Status, TaskRun
from portal.jobs.pages import cancel_all, cancel_as, page_for, visible_run
from portal.ui.pages import UserRequest, render_live, whole_number

LINES_AT_ONCE = 500
SHARE_RESULTS_FOR = 1  # second


@login_required
def run_page(request: UserRequest, run_id: int) -> HttpResponse:
    """The page starts at the end of the output. Each poll adds the lines after its cursor."""
    run = visible_run(request.user, run_id)
    kind = page_for(run)
    tail = max(run.line_count - LINES_AT_ONCE, 0)
    after = whole_number(request, "after") if request.htmx else tail
    cursor = min(after + LINES_AT_ONCE, run.line_count)
    revision = whole_number(request, "revision") if request.htmx else -1  # what the page shows
    # Quick polls are for whoever just pressed the button, and for catching up.
    eager = (run.is_young and run.actor_id == request.user.pk) or cursor < run.line_count
    context: dict[str, Any] = {
        "title": run.title,
        "run": run,
        "kind": kind,
        "lines": run.output(after + 1, cursor) if cursor > after else [],
        "skipped": after,
        "cursor": cursor,
        "revision": revision,
        "wait_reason": lanes.wait_reason(run),
        "eager": eager,
        "may_cancel": not run.is_finished and kind.may_cancel(request.user),
    }
    if run.is_finished:
        facts = kind.context(request)  # its buttons need them too
        context |= facts | {"results": _render_results(run, facts)}
    elif revision < run.revision:
        newer, results = _live_results(request, run, shared=bool(run.lease_token) and not eager)
        if revision < newer:
            context |= {"revision": newer, "results": results, "prompt": kind.prompt(request)}
    live = not run.is_finished or cursor < run.line_count
    return render_live(request, "jobs/run.html", "jobs/run_update.html", context, live=live)


def _render_results(run: TaskRun, facts: dict[str, Any]) -> str:
    """Without the request, so that they are the same whoever asks."""
    template = page_for(run).template
    return template and render_to_string(template, facts | {"run": run})


def _live_results(request: UserRequest, run: TaskRun, *, shared: bool) -> tuple[int, str]:
    """With their revision. They are half a page's cost, so watchers share them for a moment."""

    def render() -> tuple[int, str]:
        return run.revision, _render_results(run, page_for(run).context(request))

    key = f"results:{run.lease_token}:{whole_number(request, 'page')}"
    return (shared and cache.get_or_set(key, render, SHARE_RESULTS_FOR)) or render()


@login_required
@require_POST
def cancel_run(request: UserRequest, run_id: int) -> HttpResponse:
    run = visible_run(request.user, run_id)
    cancel_as(request.user, run)
    return redirect(run)


@login_required
def batch_page(request: UserRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    runs = list(batch.runs.defer("request").order_by("pk"))
    kind = page_for(runs[0])  # a batch's runs are all of one kind
    if not kind.may_view(request.user):
        raise PermissionDenied("Your role does not let you see this batch.")
    finished = sum(run.is_finished for run in runs)
    waiting = next((run for run in runs if run.status == Status.WAITING), None)
    context = {"title": str(batch), "batch": batch, "runs": runs, "finished": finished}
    context |= {
        "status": Batch.status_of(runs),
        "wait_reason": waiting and lanes.wait_reason(waiting),
        "kind": kind,
        "may_cancel": kind.may_cancel(request.user),
    }
    if not (live := finished < len(runs)):
        context |= kind.batch_context(batch)
    return render_live(request, "jobs/batch.html", "jobs/batch_runs.html", context, live=live)


@requires("syncs.start_sync")
@require_POST
def cancel_batch(request: UserRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    unfinished = batch.runs.filter(status__in=UNFINISHED).order_by("-pk")
    messages.info(request, cancel_all(request.user, unfinished))
    return redirect(batch)


@requires("jobs.view_cluster")
def workers_page(request: UserRequest) -> HttpResponse:
    states = lanes.lane_states()
    visible = {
        run.pk for lane in states for run in lane.running if page_for(run).may_view(request.user)
    }
    context = {"title": "Workers", "lanes": states, "visible": visible}
    return render_live(request, "jobs/workers.html", "jobs/lanes.html", context)


@login_required
@require_POST
def control_lane(request: UserRequest, lane: str) -> HttpResponse:
    if lane not in settings.JOB_LANES:
        raise Http404
    if (action := request.POST.get("action")) == "cancel":
        messages.info(request, lanes.cancel_waiting(lane, request.user))
    else:
        lanes.set_paused(lane, action == "pause", request.user)
    return redirect("workers")
