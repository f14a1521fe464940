"""A sync that changed nothing keeps no rows, if an earlier sync lists the same images."""

import hashlib
import json

from portal.jobs.models import Status
from portal.jobs.steps import ROWS_A_STEP, after_commit
from syncs.models import SyncRun

LISTED = (
    "destination",
    "digest",
    "source",
    "source_digest",
    "source_region",
    "destination_region",
    "signer",
)


def share_results(sync: SyncRun) -> None:
    """Call last in the transaction that ends a sync."""
    if sync.status != Status.SUCCEEDED or not (sync.copied or sync.unchanged):
        return
    listing = sorted(sync.images.values_list(*LISTED))
    fingerprint = hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    this = SyncRun.objects.filter(pk=sync.pk)
    same = SyncRun.objects.filter(fingerprint=fingerprint).only("pk")
    if not sync.copied and (earlier := same.order_by("pk").last()):
        this.update(listed_by=earlier)
        ids = list(sync.images.values_list("pk", flat=True))
        starts = range(0, len(ids), ROWS_A_STEP)
        first, *rest = (sync.images.filter(pk__in=ids[n : n + ROWS_A_STEP]) for n in starts)
        first.delete()
        after_commit(rows.delete for rows in rest)  # any that stay are true all the same
    else:
        this.update(fingerprint=fingerprint)
