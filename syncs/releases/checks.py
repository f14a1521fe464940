"""A release as a request, and the dry run that compares it across the regions."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from portal.history.indexes import Unindexed
from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.models import UNFINISHED, TaskRun
from syncs.models import Region, Registry, ReleaseCheck, SyncRun, Tag
from syncs.models.inventory import UNLISTED, State
from syncs.models.request import Endpoint, Mode, SyncRequest
from syncs.models.selection import Selection, Tags
from syncs.rules.access import Access
from syncs.runs.follow_ups import confirm
from syncs.runs.submit import submit

FRESH_FOR = timedelta(minutes=2)
RELEASE = Selection(tags=Tags(newest=1))  # the newest tag of every repository under the path


def start_check(source: Registry, release: str, caller: Caller) -> TaskRun:
    """Compares every other region with the source's, unless a check is doing that already."""
    caller.require("syncs.start_sync", "check releases")
    access, start = Access.of(caller), Endpoint.at(source, release)
    others = Region.objects.exclude(pk=source.region_id).exclude(registries=None)
    others = others.filter(source_only=False)
    if not others:
        raise ValidationError("There is no other region to compare with.")
    ends = [Endpoint.at(each.default_registry(), release) for each in others]
    granted = [end for end in ends if access.may_copy(start, end)]
    request = SyncRequest(
        mode=Mode.CHECK,
        source=start,
        destinations=tuple(granted or ends),  # with none, `submit` names a missing grant
        selection=RELEASE,
    )
    with queue.locked():
        checks = ReleaseCheck.objects.filter(registry=source, release=release)
        running = checks.filter(status__in=UNFINISHED)
        same = (each for each in running if SyncRequest.of(each).route_keys == request.route_keys)
        return (next(same, None) if granted else None) or submit([request], caller)[0]


def regions_behind(check: TaskRun) -> dict[str, bool]:
    """Each region that lacks something, and whether the product has gone there before."""
    request = SyncRequest.of(check)
    behind = ReleaseCheck.objects.get(pk=check.pk).regions_behind
    product = request.source.path.rpartition("/")[0]
    tags = Tag.objects.filter(path_key__prefix=f"{product}/")
    shipped = tags.exclude(state__in=[UNLISTED, State.UNKNOWN]).values_list(Unindexed("registry"))
    users = {registry_id for (registry_id,) in shipped.distinct()}
    return {d.region: d.registry_id in users for d in request.destinations if d.region in behind}


def confirm_regions(dry_run: TaskRun, regions: list[str] | None, caller: Caller) -> TaskRun:
    """A check compares every region, also any that must never get the release."""
    if regions is not None:
        known = {name.lower(): name for name in SyncRequest.of(dry_run).destination_regions}
        if unknown := [name for name in regions if name.strip().lower() not in known]:
            raise ValidationError(
                {"regions": f"{dry_run} is not about a region {unknown[0][:60]!r}."}
            )
        regions = [known[name.strip().lower()] for name in regions]
    elif dry_run.kind == Mode.CHECK:
        regions = [name for name, shipped in regions_behind(dry_run).items() if shipped]
    return confirm(dry_run, caller, regions)


def is_stale(check: ReleaseCheck) -> bool:
    """Whether it is old, or a sync has ended since it began."""
    if not check.finished_at:
        return False
    recent = SyncRun.objects.order_by("-pk").values_list("finished_at", flat=True)[:20]
    synced_since = any(at and at > check.created_at for at in recent)
    return synced_since or check.finished_at < timezone.now() - FRESH_FOR
