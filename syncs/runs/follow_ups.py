"""Looking before copying: previews, release checks, and syncing exactly what they showed."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, cast

from django.core.exceptions import ValidationError

from portal.jobs import queue
from portal.jobs.models import UNFINISHED, Batch, TaskRun
from portal.jobs.queue import Caller
from syncs.models import PreviewImage, Region, Registry, ReleaseCheck, SyncRun
from syncs.models.request import Order, release_order
from syncs.runs.preview_job import CONFIRMED, PreviewJob
from syncs.runs.submit import start_syncs

MAX_DRY_RUN_SECONDS = 600  # they share the lane of short jobs


def start_previews(orders: Iterable[Order], caller: Caller) -> list[TaskRun]:
    caller.require("syncs.start_sync", "preview syncs")
    runs = [TaskRun(kind="preview", **_dry_run(order)) for order in orders]
    return queue.submit_all(runs, caller, Batch() if len(runs) > 1 else None)


def start_check(source: Registry, release: str, caller: Caller) -> ReleaseCheck:
    """Compares every other region with the source's, unless a check is doing that already."""
    caller.require("syncs.start_sync", "check releases")
    others = Region.objects.exclude(pk=source.region_id).exclude(registries=None)
    if not others:
        raise ValidationError("There is no other region to compare with.")
    order = release_order(
        (source, release), [(each.default_registry(), release) for each in others]
    )
    subject = {"region": source.region.name, "release": release}
    with queue.locked():
        under_way = ReleaseCheck.objects.filter(**subject, status__in=UNFINISHED).first()
        new = ReleaseCheck(kind="check", **subject, **_dry_run(order))
        return under_way or queue.submit(new, caller)


def _dry_run(order: Order) -> dict[str, Any]:
    timeout = min(order.timeout, MAX_DRY_RUN_SECONDS)
    return {"title": order.title, "request": asdict(order), "timeout": timeout}


def confirm(dry_run: TaskRun, caller: Caller) -> SyncRun:
    """Syncs the digests that a preview or a check showed. Asked twice, it gives the same run."""
    only_behind = cast(PreviewJob, dry_run.job).only_behind
    order = Order(**dry_run.request)
    pinned = {"kind": "preview", "run": dry_run.pk, "only_behind": only_behind}
    with queue.locked():  # so that a newer check can't drop the findings meanwhile
        images = PreviewImage.objects.to_confirm(dry_run.pk, only_behind)
        if not (dry_run.is_finished and images.exists()):
            raise ValidationError("There is nothing to sync here. Look again for a fresh result.")
        if only_behind:
            order = order.narrowed_to(set(images.values_list("destination_region", flat=True)))
            pinned["chosen_by"] = dry_run.pk  # an old check must not undo a later sync
        run = replace(order, pinned=pinned).new_run(key=f"{CONFIRMED}{dry_run.pk}")
        return start_syncs([run], caller)[0]
