"""Starting work. The admin, the pages, the API, commands and schedules all come through here."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django.core.exceptions import ValidationError

from portal.jobs import queue
from portal.jobs.models import Batch, TaskRun
from portal.jobs.queue import Caller
from syncs.models import Registry, RunRegion, SyncPlan, SyncRun
from syncs.models.request import Order, plan_order

INSPECT_TIMEOUT = 60
MAX_TASKID_LENGTH = 200


def start_sync(order: Order, caller: Caller) -> SyncRun:
    return start_syncs([order.new_run()], caller)[0]


def start_plans(
    plans: Iterable[SyncPlan], caller: Caller, batch: Batch | None = None
) -> list[SyncRun]:
    return start_syncs([plan_order(plan).new_run() for plan in plans], caller, batch)


def keyed_run(order: Order, caller: Caller, taskid: str) -> SyncRun:
    """A new run. Sent again by the same user with the same `taskid`, it is the earlier run."""
    if len(taskid) > MAX_TASKID_LENGTH or not taskid.isprintable():
        raise ValidationError({"taskid": f"Use up to {MAX_TASKID_LENGTH} printable characters."})
    key = f"taskid:{caller.user.pk}:{taskid}" if taskid and caller.user else None
    return order.new_run(taskid=taskid, key=key)


def start_syncs(runs: list[SyncRun], caller: Caller, batch: Batch | None = None) -> list[SyncRun]:
    """Accepts all of the runs, or none."""
    caller.require("syncs.start_sync", "start syncs")
    with queue.locked():
        accepted = queue.submit_all(runs, caller, batch)
        index_regions(run for run in runs if run.pk)
    return accepted


def run_again(run: SyncRun, caller: Caller) -> SyncRun:
    """Does what the run was asked to do, whatever its plan says by now, and chooses anew."""
    return _follow_up(run, None, caller)


def retry_failed(run: SyncRun, caller: Caller) -> SyncRun:
    """Sends the run's failed images again, with the digests that it had chosen."""
    if not (run.is_finished and run.selected and run.failed):
        raise ValidationError(f"{run} has no failed images to retry.")
    chosen_by = (run.request["pinned"] or {}).get("chosen_by", run.pk)
    return _follow_up(run, {"kind": "retry", "run": run.pk, "chosen_by": chosen_by}, caller)


def _follow_up(run: SyncRun, pinned: dict[str, Any] | None, caller: Caller) -> SyncRun:
    order = replace(Order(**run.request), pinned=pinned)
    return start_syncs([order.new_run(origin_id=run.origin_id or run.pk)], caller)[0]


def index_regions(runs: Iterable[SyncRun]) -> None:
    RunRegion.objects.bulk_create(
        RunRegion(run=run, name=name)
        for run in runs
        for name in set(run.request["regions"].values())
    )


def inspect_registries(registries: Iterable[Registry], caller: Caller) -> list[TaskRun]:
    """Tests each registry's connection, and notes the releases that it holds."""
    caller.require("syncs.start_sync", "test connections")
    runs = [
        TaskRun(
            kind="inspect",
            title=f"Test the connection to {registry.host}",
            request={"host": registry.host},
            timeout=INSPECT_TIMEOUT,
        )
        for registry in registries
    ]
    return queue.submit_all(runs, caller, Batch() if len(runs) > 1 else None)
