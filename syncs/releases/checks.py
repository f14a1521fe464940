"""A release as a request, and the dry run that compares it across the regions."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.models import UNFINISHED, TaskRun
from syncs.models import Region, Registry, ReleaseCheck, SyncRun
from syncs.models.request import Endpoint, Mode, Selection, SyncRequest, Tags
from syncs.runs.submit import submit

FRESH_FOR = timedelta(minutes=2)
RELEASE = Selection(tags=Tags(newest=1))  # the newest tag of every repository under the path


def start_check(source: Registry, release: str, caller: Caller) -> TaskRun:
    """Compares every other region with the source's, unless a check is doing that already."""
    caller.require("syncs.start_sync", "check releases")
    others = Region.objects.exclude(pk=source.region_id).exclude(registries=None)
    if not others:
        raise ValidationError("There is no other region to compare with.")
    request = SyncRequest(
        mode=Mode.CHECK,
        source=Endpoint.at(source, release),
        destinations=tuple(Endpoint.at(each.default_registry(), release) for each in others),
        selection=RELEASE,
    )
    with queue.locked():
        checks = ReleaseCheck.objects.filter(registry=source, release=release)
        return checks.filter(status__in=UNFINISHED).first() or submit([request], caller)[0]


def is_stale(check: ReleaseCheck) -> bool:
    """Whether it is old, or a sync has ended since it began."""
    if not check.finished_at:
        return False
    recent = SyncRun.objects.order_by("-pk").values_list("finished_at", flat=True)[:20]
    synced_since = any(at and at > check.created_at for at in recent)
    return synced_since or check.finished_at < timezone.now() - FRESH_FOR
