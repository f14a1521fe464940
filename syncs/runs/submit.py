"""The one way to make a sync or a preview: for the admin, pages, API, commands and schedules."""

from collections.abc import Iterable
from typing import Any

from django.utils import timezone

from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.models import Batch, Status, TaskRun
from syncs.models import ReleaseCheck, RunRegion, SyncPlan, SyncRun
from syncs.models.request import Mode, Relation, SyncRequest

MAX_DRY_RUN_SECONDS = 600  # they share the lane of short jobs
VERBS = {Mode.SYNC: "start syncs", Mode.PREVIEW: "preview syncs", Mode.CHECK: "check releases"}


def submit(
    requests: Iterable[SyncRequest], caller: Caller, batch: Batch | None = None
) -> list[TaskRun]:
    """Queues a run for each request: for all of them, or for none.

    A request that was accepted before is answered with the run that it got then.
    """
    runs, added = [], []
    with queue.locked():
        for request in requests:
            _check(request, caller)
            if not (run := _accepted_before(request, caller)):
                added.append(run := _enqueue(request, caller, batch))
            runs.append(run)
        if batch and any(not run.batch or run.batch != runs[0].batch for run in runs):
            raise queue.KeyReused("Some of these keys belong to runs that are not of this batch.")
        queue.check_room(added)
    return runs


def record_skipped(request: SyncRequest, caller: Caller, reason: str) -> None:
    """Puts a sync that could not be queued in the history, as cancelled."""
    if not _accepted_before(request, caller):
        run = _new_run(request)
        run.trigger, run.status, run.message = caller.trigger, Status.CANCELLED, reason
        run.finished_at = timezone.now()
        run.save()
        _index_regions(run, request)


def _check(request: SyncRequest, caller: Caller) -> None:
    caller.require("syncs.start_sync", VERBS[request.mode])
    request.check_route()


def _accepted_before(request: SyncRequest, caller: Caller) -> TaskRun | None:
    syncs = SyncRun.objects
    if request.follows and request.follows.relation == Relation.CONFIRM:
        return syncs.filter(follows=request.follows.run_id).first()
    if request.due_at and request.plan:
        return syncs.filter(plan=request.plan.id, due_at=request.due_at).first()
    if not (request.taskid and caller.user):
        return None
    earlier = syncs.filter(taskid=request.taskid, actor_id=caller.user.pk).first()
    if earlier and _route_keys(SyncRequest.of(earlier)) != _route_keys(request):
        raise queue.KeyReused(f"That key already belongs to run {earlier.pk}, {earlier.title}.")
    return earlier


def _route_keys(request: SyncRequest) -> set[tuple[object, ...]]:
    """The same after a registry or a region has been renamed."""
    return {(a.registry_id, a.path, b.registry_id, b.path) for a, b in request.routes}


def _enqueue(request: SyncRequest, caller: Caller, batch: Batch | None) -> TaskRun:
    run = _new_run(request)
    queue.enqueue(run, caller, batch, "start" if request.mode == Mode.SYNC else request.mode)
    _index_regions(run, request)
    return run


def _new_run(request: SyncRequest) -> TaskRun:
    fields: dict[str, Any] = {
        "kind": request.mode.value,
        "title": request.title,
        "request": request.stored(),
    }
    if request.mode == Mode.SYNC:
        return SyncRun(**fields, **_sync_fields(request))
    fields["timeout"] = min(request.timeout, MAX_DRY_RUN_SECONDS)
    if request.mode == Mode.PREVIEW:
        return TaskRun(**fields)
    source = request.source
    return ReleaseCheck(**fields, registry_id=source.registry_id, release=source.path)


def _sync_fields(request: SyncRequest) -> dict[str, Any]:
    """The parts of a request that runs are looked up by."""
    fields: dict[str, Any] = {
        "source_region": request.source.region,
        "destination_regions": ", ".join(request.destination_regions),
        "locked_paths": [str(destination) for _, destination in request.routes],
        **request.model_dump(include={"timeout", "taskid", "due_at"}),
    }
    if plan := request.plan:
        fields |= {"plan": SyncPlan.objects.filter(pk=plan.id or 0).first(), "plan_name": plan.name}
    if follows := request.follows:
        fields["follows_id"] = follows.run_id
        if earlier := SyncRun.objects.filter(pk=follows.run_id).only("origin").first():
            fields["origin_id"] = earlier.origin_id or earlier.pk
    return fields


def _index_regions(run: TaskRun, request: SyncRequest) -> None:
    if isinstance(run, SyncRun):
        names = {each.region for each in request.endpoints}
        RunRegion.objects.bulk_create(RunRegion(run=run, name=name) for name in names)
