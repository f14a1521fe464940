"""From pushes to runs. A plan's pushes gather in one run until a worker takes it."""

from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.models import TaskRun, Trigger
from syncs.callers import PUSH
from syncs.models import Destination, Registry, SyncPlan, SyncRun
from syncs.models.request import SyncRequest
from syncs.models.selection import Selection
from syncs.pushes.events import Push
from syncs.runs.submit import record_refused, submit, widen
from tool.errors import SelectionError
from tool.oci.reference import Location
from tool.protocol.tags import TagSelection, matches

LEAST_DELAY = 0.25  # seconds, for the rest of a multi-platform image to arrive
SECONDS_BETWEEN_RUNS = 2


def start_plans(registry: Registry, pushes: Collection[Push]) -> list[TaskRun]:
    """Returns the runs that will look at these pushes."""
    runs = []
    for plan in SyncPlan.objects.filter(source=registry, on_push=True).select_related("source"):
        source, selection = plan.source_location, plan.selection()
        names = {push.repository for push in set(pushes) if _concerns(source, selection, push)}
        if names and (run := _start(plan, names)):
            runs.append(run)
    return runs


def _concerns(source: Location, selection: Selection, push: Push) -> bool:
    name = _name_below(source, push.repository)
    if selection.entries:
        listed = (each for each in selection.entries if each.repository == name)
        return any(push.tag in ("", each.tag) for each in listed)
    if selection.repositories or not selection.prefix:
        is_read = name in (selection.repositories or [""])
    else:
        is_read = bool(name and matches(name, selection.include or ["*"]))
        is_read &= not matches(name or "", selection.exclude)
    return is_read and _may_be_selected(selection, push.tag)


def _may_be_selected(selection: Selection, tag: str) -> bool:
    """By its name alone. Whether it is the highest or the newest is for the run to find."""
    tags = TagSelection.parse(selection.tags.changed(highest=None).stored())
    try:
        return not tag or bool(tags.apply([tag], lambda *left_out: None))
    except SelectionError:  # the run reports it
        return True


def _name_below(source: Location, repository: str) -> str | None:
    return "" if repository == source.path else source.below(repository)


def _start(plan: SyncPlan, repositories: set[str]) -> TaskRun | None:
    with queue.locked():
        last = SyncRun.objects.filter(plan=plan, trigger=Trigger.PUSH).order_by("pk").last()
        request = _request(plan, repositories)
        try:
            if last and _is_open(last, plan):
                if not repositories <= (gathered := set(SyncRequest.of(last).pushed)):
                    widen(last, _request(plan, repositories | gathered), PUSH)
                return last
            run = submit([request], PUSH)[0]
        except (queue.Forbidden, ValidationError) as error:
            reason = error.messages[0] if isinstance(error, ValidationError) else str(error)
            record_refused(request, PUSH, queue.Forbidden(reason))
            return None
        queue.delay(run, _delay_after(last))
        return run


def _is_open(run: SyncRun, plan: SyncPlan) -> bool:
    """Whether it has yet to look at the source, and will do what the plan says now."""
    if run.is_finished or run.attempts or run.lease_token:
        return False
    return bool(run.request == _request(plan, SyncRequest.of(run).pushed).stored())


def _delay_after(last: SyncRun | None) -> float:
    if not last:
        return LEAST_DELAY
    since = timezone.now() - (last.started_at or last.finished_at or timezone.now())
    return max(SECONDS_BETWEEN_RUNS - since.total_seconds(), LEAST_DELAY)


def _request(plan: SyncPlan, repositories: Collection[str]) -> SyncRequest:
    """The plan's own rules, for just these repositories."""
    request = plan.request(
        pushed=tuple(sorted(repositories)),
        two_way=Destination.objects.filter(registry=plan.source, plan__on_push=True).exists(),
    )
    below = (_name_below(plan.source_location, each) for each in request.pushed)
    names, selection = tuple(filter(None, below)), request.selection
    if selection.entries:
        entries = tuple(each for each in selection.entries if each.repository in names)
        return request.changed(selection=selection.changed(entries=entries))
    return request.changed(selection=selection.changed(repositories=names, include=(), exclude=()))
