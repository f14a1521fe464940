"""Starting a region's verification, on request or by its schedule."""

from datetime import datetime

from django.utils import timezone

from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.models import TaskRun
from syncs.callers import SCHEDULER
from syncs.models import Region, Verification
from syncs.models.inventory import region_has_tags
from syncs.models.verifications import VerifyRequest
from syncs.rules.access import Access

TIMEOUT = 6 * 3600


def verify_region(region: Region, caller: Caller, *, deep: bool = False) -> TaskRun:
    """Compares the region with the inventory. One that waits to do the same is returned instead."""
    caller.require("syncs.start_sync", "verify regions")
    if not (access := Access.of(caller)).ships_to(region):
        raise queue.Forbidden(f"{access.holder} has no grant to {region}.")
    run = Verification(
        kind="verify",
        title=f"Verify {region}{', with every blob' if deep else ''}",
        region=region,
        request=VerifyRequest(version=1, deep=deep).stored(),
        locked_paths=[f"regions/{region.pk}"],
        timeout=TIMEOUT,
    )
    with queue.locked():
        waiting = TaskRun.objects.queued("verify").filter(verification__region=region, attempts=0)
        same = next((each for each in waiting if each.request == run.request), None)
        return same or queue.enqueue_all([run], caller, action="verify")[0]


def verify_due(now: datetime | None = None) -> None:
    """A periodic task. A region that Transship has never written has nothing to verify."""
    now = now or timezone.now()
    for region in Region.objects.filter(verify_due__lte=now).annotate(written=region_has_tags()):
        with queue.locked():
            this = Region.objects.filter(pk=region.pk, verify_due=region.verify_due)
            if this.update(verify_due=region.verification_after(now)) and region.written:
                verify_region(region, SCHEDULER)
