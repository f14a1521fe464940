"""A sync: hands the tool its job, and keeps what it reports of each image."""

from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from portal.jobs.kinds import Verdict
from portal.jobs.models import Status
from syncs.models import ImageResult, SyncRun
from syncs.models.images import Outcome
from syncs.notices.queueing import queue_notices
from syncs.runs import pinning
from syncs.runs.results import first_failure, record_results
from syncs.tool_job import SyncRequestJob
from tool.protocol.events import Event, Finished, Selected


class SyncJob(SyncRequestJob):
    lane = "sync"

    @property
    def sync(self) -> QuerySet[SyncRun]:
        return SyncRun.objects.filter(pk=self.run.pk)

    @property
    def results(self) -> QuerySet[ImageResult]:
        return ImageResult.objects.filter(run_id=self.run.pk)

    def prepare(self) -> dict[str, Any]:
        job = super().prepare()
        if self.sync.filter(selected=True).exists():
            return job | pinning.later_attempt(self.request, self.results)
        self.results.delete()  # an earlier attempt's half-made choice; it wrote nothing
        return job | pinning.first_attempt(self.request)

    def record(self, events: list[Event]) -> None:
        record_results(self.run, events, ImageResult)
        if any(isinstance(event, Selected) for event in events):
            self.sync.update(selected=True)
        self._count()

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        self.sync.update(bytes_saved=finished.bytes_saved)
        sync = self.sync.get()
        summary = f"{sync.copied} copied, {sync.unchanged} unchanged, {sync.failed} failed."
        missing = self.results.exclude(outcome__in=pinning.IN_PLACE).exists()
        if exit_status == 0 and sync.selected and not missing:
            return Verdict(Status.SUCCEEDED, summary)
        cause = first_failure(self.results) or "Not every image is in place."
        return Verdict(Status.FAILED, finished.error or f"{summary} {cause}")

    def on_finished(self, concluded: bool) -> None:
        error = f"The run ended before this image was confirmed. {self.run.message}"
        pending = self.results.filter(outcome=Outcome.PENDING)
        pending.update(outcome=Outcome.FAILED, error=error, at=timezone.now())
        self._count()
        queue_notices(self.run)

    def _count(self) -> None:
        counts = {
            outcome: Count("pk", filter=Q(outcome=outcome))
            for outcome in ("copied", "unchanged", "failed")
        }
        self.sync.update(
            **self.results.aggregate(**counts, bytes_sent=Sum("bytes_sent", default=0))
        )
