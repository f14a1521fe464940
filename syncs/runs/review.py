"""The first attempt of a sync to a region that asks for approval.

It is a dry run. Its findings become the run's pinned images, as those of a confirmed preview do,
and the run then leaves the queue until somebody decides.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from portal.jobs.kinds import CannotStart, Verdict
from portal.jobs.models import Status, TaskRun
from syncs.models import Approval, ImageResult, PreviewImage, Region, Registry, SyncRun
from syncs.models.images import Cause, ImageRow, Outcome
from syncs.models.request import SyncRequest
from syncs.notices.queueing import queue_approval_notices
from syncs.rules.checks import destination_regions
from syncs.runs import retries
from syncs.runs.preview_job import PreviewJob
from syncs.runs.results import first_failure
from tool.protocol.events import Finished

CHANGES = ("new", "changed")
CLEARED = (Approval.State.APPROVED, Approval.State.SKIPPED, Approval.State.NOT_NEEDED)


def start_attempt(sync: SyncRun, request: SyncRequest) -> bool:
    """Notes whether this attempt is a review. No other starts unless each region has cleared it."""
    protected = destination_regions(request).filter(approval=True)
    cleared = sync.approvals.filter(state__in=CLEARED).exclude(region=None).values("region")
    lacking = protected.exclude(pk__in=cleared).first()
    if lacking and (sync.approvals.exists() or _has_begun(sync, request)):
        raise CannotStart(f"Region {lacking} now needs approval. Start this again to ask for it.")
    if bool(lacking) != bool(sync.reviewing):
        SyncRun.objects.filter(pk=sync.pk).update(reviewing=bool(lacking))
        sync.previewed.all().delete()
    return bool(lacking)


def _has_begun(sync: SyncRun, request: SyncRequest) -> bool:
    touched = sync.images.filter(~Q(outcome=Outcome.PENDING) | Q(writing=True))
    return (sync.selected and not request.is_pinned) or touched.exists()


def withheld(run: TaskRun) -> set[str]:
    """The destinations that failed in the review. Nobody approved those, so none is sent."""
    return set(run.previewed.filter(outcome=Outcome.FAILED).values_list("destination", flat=True))


def close(sync: SyncRun) -> None:
    """Call when a sync ends."""
    sync.approvals.filter(state=Approval.State.PENDING).update(state=Approval.State.WITHDRAWN)
    if not sync.approvals.exclude(state=Approval.State.NOT_NEEDED).exists():
        # Nobody was asked, so a schedule that changes nothing leaves nothing more behind.
        sync.previewed.all().delete()
        sync.approvals.all().delete()


class Review(PreviewJob):
    def prepare(self) -> dict[str, Any]:
        self.rows.delete()
        pinned = ImageResult.objects.filter(run=self.run.pk, pinned=True).order_by("pk")
        PreviewImage.objects.bulk_create(
            PreviewImage(run_id=self.run.pk, **_fields_of(row)) for row in pinned
        )
        return super().prepare() | {"log_unchanged": False}

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        sync = SyncRun.objects.get(pk=self.run.pk)
        if again := retries.try_again(sync, self.rows, finished.error or first_failure(self.rows)):
            return again
        if finished.error:
            return Verdict(Status.FAILED, finished.error)
        self.drop_paths_now_selected()
        self._pin_findings()
        self.run.progress, self.run.started_at = {}, None  # they are about the copying
        if not (waiting := self._ask()):
            return Verdict(Status.WAITING, "It changes nothing that needs approval, so it goes on.")
        if not self.run.cancelled_by:
            queue_approval_notices(self.run, "approval.requested")
        return Verdict(Status.WAITING, f"It needs approval for {', '.join(waiting)}.", hold=True)

    def _pin_findings(self) -> None:
        results = []
        for row in self.rows.order_by("pk"):
            fields = _fields_of(row) | {"pinned": True, "bytes_sent": 0}
            if row.outcome != Outcome.FAILED:
                fields |= {"outcome": Outcome.PENDING, "expected_digest": row.previous_digest}
            elif row.cause == Cause.TRANSIENT:  # nobody approved it, so no retry may choose it
                fields["cause"] = None
            results.append(ImageResult(run_id=self.run.pk, **fields))
        ImageResult.objects.filter(run=self.run.pk).delete()
        ImageResult.objects.bulk_create(results)
        SyncRun.objects.get(pk=self.run.pk).count_results()
        SyncRun.objects.filter(pk=self.run.pk).update(
            selected=True, reviewing=False, failing_since=None
        )

    def _ask(self) -> list[str]:
        """Returns the names of the regions whose approval it must wait for."""
        changes = self.rows.filter(outcome__in=CHANGES).values_list("destination", flat=True)
        registries = Registry.objects.filter(pk__in={self.request.key_of(d)[0] for d in changes})
        changed = set(Region.objects.filter(pk__in=registries.values("region")))
        approvals = Approval.objects.bulk_create(
            Approval(
                run_id=self.run.pk,
                region=region,
                region_name=region.name,
                state=Approval.State.PENDING if region in changed else Approval.State.NOT_NEEDED,
                expires_at=timezone.now() + timedelta(hours=settings.APPROVAL_HOURS),
            )
            for region in destination_regions(self.request).filter(approval=True)
        )
        return [each.region_name for each in approvals if each.state == Approval.State.PENDING]


def _fields_of(row: ImageRow) -> dict[str, Any]:
    return {field.name: getattr(row, field.name) for field in ImageRow._meta.fields}
