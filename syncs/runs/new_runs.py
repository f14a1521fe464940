"""The rows that stand for a request: its run, and the regions by which that is filtered."""

from collections.abc import Iterable
from typing import Any

from portal.jobs.models import TaskRun
from syncs.models import ReleaseCheck, RunRegion, SyncPlan, SyncRun
from syncs.models.request import Mode, Relation, SyncRequest

MAX_DRY_RUN_SECONDS = 600  # they share the lane of short jobs


def new_run(request: SyncRequest) -> TaskRun:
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
        **request.model_dump(include={"timeout", "taskid", "due_at"}),
    }
    if plan := request.plan:
        fields |= {"plan_id": plan.id, "plan_name": plan.name}
    if follows := request.follows:
        fields |= {"follows_id": follows.run_id, "relation": follows.relation.value}
        earlier = SyncRun.objects.filter(pk=follows.run_id).only("origin").first()
        if earlier and follows.relation != Relation.UNDO:
            fields["origin_id"] = earlier.origin_id or earlier.pk
    return fields


def regions_of(run: TaskRun, request: SyncRequest) -> list[RunRegion]:
    if not isinstance(run, SyncRun):
        return []
    written = {request.source.region: ""} | {name: name for name in request.destination_regions}
    return [RunRegion(run=run, name=name, written=each) for name, each in written.items()]


def forget_deleted_plans(runs: Iterable[TaskRun]) -> None:
    syncs = [run for run in runs if isinstance(run, SyncRun) and run.plan_id]
    plans = SyncPlan.objects.filter(pk__in={sync.plan_id or 0 for sync in syncs})
    existing = set(plans.values_list("pk", flat=True))
    for sync in syncs:
        sync.plan_id = sync.plan_id if sync.plan_id in existing else None
