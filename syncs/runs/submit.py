"""The one way to make a sync or a preview: for the admin, pages, API, commands and schedules."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.kinds import job_for
from portal.jobs.models import UNFINISHED, Batch, Status, TaskRun
from syncs.models import (
    ImageResult,
    LeftOut,
    PreviewImage,
    ReleaseCheck,
    RunRegion,
    SyncPlan,
    SyncRun,
)
from syncs.models.request import Mode, Relation, SyncRequest
from syncs.rules.access import Access
from syncs.rules.checks import REFUSED, check_request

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


def widen(run: TaskRun, request: SyncRequest, caller: Caller) -> None:
    """Adds repositories to a sync that no worker has taken yet. Call under `queue.locked`."""
    _check(request, caller)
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
    if _accepted_before(request, caller):
        return None
    run = _new_run(request)
    run.trigger, run.status, run.message = caller.trigger, status, message
    run.finished_at = timezone.now()
    run.save()
    _index_regions(run, request)
    return run


def _check(request: SyncRequest, caller: Caller) -> None:
    caller.require("syncs.start_sync", VERBS[request.mode])
    request.check_route()
    check_request(request, Access.of(caller, request))


def _accepted_before(request: SyncRequest, caller: Caller) -> TaskRun | None:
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
    if not (request.taskid and caller.user):
        return None
    keyed: QuerySet[TaskRun] = syncs.filter(taskid=request.taskid)
    if request.mode != Mode.SYNC:  # a preview does not use up the key of the sync that follows it
        previews = TaskRun.objects.filter(kind=request.mode, actor=caller.user.username)
        keyed = previews.filter(request__taskid=request.taskid)
    run = keyed.filter(actor_id=caller.user.pk).first()
    if run and _identity(SyncRequest.of(run)) != _identity(request):
        raise queue.KeyReused(f"That key already belongs to run {run.pk}, {run.title}.")
    return run


def _identity(request: SyncRequest) -> object:
    """What a key stands for. A plan is the same plan after an edit."""
    if request.plan:
        return request.plan.id
    return request.route_keys, request.selection.entries, request.selection.tags.names


def _enqueue(request: SyncRequest, caller: Caller, batch: Batch | None) -> TaskRun:
    run = _new_run(request)
    queue.enqueue(run, caller, batch, _audited_as(request))
    _index_regions(run, request)
    if request.is_pinned:
        _store_pinned(run, request)
    return run


def _audited_as(request: SyncRequest) -> str:
    if request.mode != Mode.SYNC:
        return request.mode
    return "undo" if request.undoes else "start"


def _store_pinned(run: TaskRun, request: SyncRequest) -> None:
    regions = {each.host: each.region for each in request.endpoints}
    model = ImageResult if request.mode == Mode.SYNC else PreviewImage
    rows: Any = [
        model(
            run_id=run.pk,
            pinned=True,
            subject=image.subject,
            source=image.source,
            source_region=regions[image.source.partition("/")[0]],
            source_digest=image.digest,
            destination=image.destination,
            destination_region=regions[image.destination.partition("/")[0]],
            expected_digest=image.expected,
            at=run.created_at,
        )
        for image in request.images
    ]
    model._default_manager.bulk_create(rows)
    LeftOut.objects.bulk_create(
        LeftOut(run=run, pinned=True, source=each.source, reason=each.reason)
        for each in request.left_out
    )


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
        "locked_paths": request.locked_paths,
        "undoes_id": request.undoes,
        "promotes_id": request.promotes,
        "selected": request.is_pinned and all(each.subject == "image" for each in request.images),
        **request.model_dump(include={"timeout", "taskid", "due_at"}),
    }
    if plan := request.plan:
        fields |= {"plan": SyncPlan.objects.filter(pk=plan.id or 0).first(), "plan_name": plan.name}
    if follows := request.follows:
        fields |= {"follows_id": follows.run_id, "relation": follows.relation.value}
        earlier = SyncRun.objects.filter(pk=follows.run_id).only("origin").first()
        if earlier and follows.relation != Relation.UNDO:
            fields["origin_id"] = earlier.origin_id or earlier.pk
    return fields


def _index_regions(run: TaskRun, request: SyncRequest) -> None:
    if isinstance(run, SyncRun):
        written = {request.source.region: ""} | {name: name for name in request.destination_regions}
        rows = (RunRegion(run=run, name=name, written=each) for name, each in written.items())
        RunRegion.objects.bulk_create(rows)
