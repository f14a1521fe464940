"""The one way to make a sync or a preview: for the admin, pages, API, commands and schedules."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.kinds import job_for
from portal.jobs.models import UNFINISHED, Batch, Status, TaskRun
from syncs.models import (
    RunRegion,
    SyncRun,
)
from syncs.models.request import Mode, Relation, SyncRequest
from syncs.rules.access import Access
from syncs.rules.checks import REFUSED, check_request
from syncs.runs.new_runs import forget_deleted_plans, new_run, regions_of
from syncs.runs.pinned import store_pinned

MAX_BATCH_DESTINATIONS, MAX_BATCH_PAIRS = 10_000, 200_000
VERBS = {Mode.SYNC: "start syncs", Mode.PREVIEW: "preview syncs", Mode.CHECK: "check releases"}


def submit(
    requests: Iterable[SyncRequest], caller: Caller, batch: Batch | None = None
) -> list[TaskRun]:
    """Queues a run for each request: for all of them, or for none. They have one mode.

    A request that was accepted before is answered with the run that it got then.
    """
    requests = list(requests)
    _check(requests, caller)
    new = [new_run(request) for request in requests]
    with queue.locked():
        keyed = _keyed_runs(requests, caller)
        runs = [
            _accepted_before(request) or _with_key(request, run, keyed)
            for request, run in zip(requests, new, strict=True)
        ]
        if added := [(a, r) for a, b, r in zip(new, runs, requests, strict=True) if a is b]:
            _enqueue(added, caller, batch)
        if batch and any(not run.batch or run.batch != runs[0].batch for run in runs):
            raise queue.KeyReused("Some of these keys belong to runs that are not of this batch.")
    return runs


def widen(run: TaskRun, request: SyncRequest, caller: Caller) -> None:
    """Adds repositories to a sync that no worker has taken yet. Call under `queue.locked`."""
    _check([request], caller)
    run.request, run.locked_paths = request.stored(), request.locked_paths
    queue.move_to_back(run)  # behind every run that may already write the added paths


def record_skipped(request: SyncRequest, caller: Caller, reason: str) -> None:
    """Puts a sync that could not be queued in the history, as cancelled."""
    _record_unqueued(request, caller, Status.CANCELLED, reason)


def record_refused(request: SyncRequest, caller: Caller, error: queue.Forbidden) -> None:
    """Nobody is there to read the error, so it becomes a failed sync, with its notices."""
    if run := _record_unqueued(request, caller, Status.FAILED, f"{REFUSED} {error}"):
        job_for(run).on_finished(concluded=False)


def _record_unqueued(
    request: SyncRequest, caller: Caller, status: Status, message: str
) -> TaskRun | None:
    if _accepted_before(request):
        return None
    run = new_run(request)
    run.trigger, run.status, run.message = caller.trigger, status, message
    run.finished_at = timezone.now()
    run.save()
    RunRegion.objects.bulk_create(regions_of(run, request))
    return run


def _check(requests: list[SyncRequest], caller: Caller) -> None:
    _check_batch_size(requests)
    for request in requests:
        caller.require("syncs.start_sync", VERBS[request.mode])
        request.check_route()
        check_request(request, Access.of(caller, request))


def _check_batch_size(requests: list[SyncRequest]) -> None:
    destinations = sum(len(each.destinations) for each in requests)
    pairs = sum(each.selection.size * len(each.destinations) for each in requests)
    if len(requests) > 1 and (destinations > MAX_BATCH_DESTINATIONS or pairs > MAX_BATCH_PAIRS):
        raise ValidationError(
            f"These syncs have {destinations:,} destinations and {pairs:,} pairs of a name and a "
            f"destination. A batch can have up to {MAX_BATCH_DESTINATIONS:,} and "
            f"{MAX_BATCH_PAIRS:,}. Split it."
        )


def _accepted_before(request: SyncRequest) -> TaskRun | None:
    syncs = SyncRun.objects
    follows = request.follows
    if follows and follows.relation in (Relation.CONFIRM, Relation.RETRY):
        earlier = syncs.filter(follows=follows.run_id, relation=follows.relation).first()
        if earlier or follows.relation == Relation.RETRY:
            return earlier
    if request.undoes and request.mode == Mode.SYNC:
        return syncs.filter(
            undoes=request.undoes, status__in=[*UNFINISHED, Status.SUCCEEDED]
        ).first()
    if request.due_at and request.plan:
        return syncs.filter(plan=request.plan.id, due_at=request.due_at).first()
    return None


def _keyed_runs(requests: list[SyncRequest], caller: Caller) -> dict[str, TaskRun]:
    """A preview does not use up the key of the sync that follows it."""
    keys = [request.taskid for request in requests if request.taskid]
    if not (keys and caller.user):
        return {}
    runs: QuerySet[TaskRun] = SyncRun.objects.filter(taskid__in=keys)
    if (mode := requests[0].mode) != Mode.SYNC:
        previews = TaskRun.objects.filter(kind=mode, actor=caller.user.username)
        runs = previews.filter(request__taskid__in=keys)
    return {run.request["taskid"]: run for run in runs.filter(actor_id=caller.user.pk)}


def _with_key(request: SyncRequest, new: TaskRun, keyed: dict[str, TaskRun]) -> TaskRun:
    """The run that has the request's key. If none has, that is the new one from now on."""
    run = keyed.setdefault(request.taskid, new) if request.taskid else new
    if run is not new and _identity(SyncRequest.of(run)) != _identity(request):
        holder = f"run {run.pk}" if run.pk else "another entry"
        raise queue.KeyReused(f"That key already belongs to {holder}, {run.title}.")
    return run


def _identity(request: SyncRequest) -> object:
    """What a key stands for. A plan is the same plan after an edit."""
    if request.plan:
        return request.plan.id
    return request.route_keys, request.selection.entries, request.selection.tags.names


def _enqueue(added: list[tuple[TaskRun, SyncRequest]], caller: Caller, batch: Batch | None) -> None:
    runs, requests = zip(*added, strict=True)
    forget_deleted_plans(runs)
    queue.enqueue_all(runs, caller, batch, _audited_as(requests[0]))
    RunRegion.objects.bulk_create(row for pair in added for row in regions_of(*pair))
    store_pinned([(run, request) for run, request in added if request.is_pinned])


def _audited_as(request: SyncRequest) -> str:
    if request.mode != Mode.SYNC:
        return request.mode
    return "undo" if request.undoes else "start"
