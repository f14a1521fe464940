"""Writes whose effect a sync did not learn, because it was killed or lost the registry."""

from portal.jobs import queue
from portal.jobs.callers import SYSTEM
from syncs.models import SyncRun, Tag, Verification
from syncs.models.images import Outcome
from syncs.models.inventory import State
from syncs.models.verifications import VerifyRequest

TIMEOUT = 600


def settle_later(sync: SyncRun) -> None:
    """Queues a read of those tags. If it fails, the next sync or verification settles them."""
    unsettled = sync.images.filter(outcome=Outcome.UNSETTLED)
    error = f"{sync} may have written it, and it has not been read since."
    if Tag.objects.filter(open_write__in=unsettled).update(state=State.UNREACHABLE, error=error):
        run = Verification(
            kind="settle",
            title=f"Read the tags that run {sync.pk} may have written",
            request=VerifyRequest(version=1, settles=sync.pk).stored(),
            timeout=TIMEOUT,
        )
        queue.enqueue_all([run], SYSTEM)
