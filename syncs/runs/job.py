"""A sync: hands the tool its job, and keeps what it reports of each image."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest
from django.utils import timezone

from portal.jobs.kinds import Event, Verdict
from portal.jobs.models import Status
from syncs.models import ImageResult, SyncRun
from syncs.models.images import Outcome
from syncs.notices.queueing import queue_notices
from syncs.runs import pinning
from syncs.runs.pages import image_table
from syncs.runs.results import first_failure, record_results
from syncs.tool_job import OrderJob


class SyncJob(OrderJob):
    label = "Sync"
    lane = "sync"
    template = "syncs/run_results.html"
    buttons = "syncs/run_buttons.html"

    @property
    def sync(self) -> QuerySet[SyncRun]:
        return SyncRun.objects.filter(pk=self.run.pk)

    @property
    def results(self) -> QuerySet[ImageResult]:
        return ImageResult.objects.filter(run_id=self.run.pk)

    def prepare(self) -> dict[str, Any]:
        job = super().prepare()
        if self.sync.filter(selected=True).exists():
            return job | pinning.later_attempt(self.run.request, self.results)
        self.results.delete()  # an earlier attempt's half-made choice; it wrote nothing
        return job | pinning.first_attempt(self.run.request)

    def record(self, events: list[Event]) -> None:
        record_results(self.run, events, ImageResult)
        if any(event["event"] == "selected" for event in events):
            self.sync.update(selected=True)
        self._count()

    def conclude(self, closing: Event, exit_status: int) -> Verdict:
        self.sync.update(bytes_saved=closing.get("bytes_saved", 0))
        sync = self.sync.get()
        summary = f"{sync.copied} copied, {sync.unchanged} unchanged, {sync.failed} failed."
        missing = self.results.exclude(outcome__in=pinning.IN_PLACE).exists()
        if exit_status == 0 and sync.selected and not missing:
            return Verdict(Status.SUCCEEDED, summary)
        cause = first_failure(self.results) or "Not every image is in place."
        return Verdict(Status.FAILED, closing.get("error") or f"{summary} {cause}")

    def on_finished(self) -> None:
        error = f"The run ended before this image was confirmed. {self.run.message}"
        pending = self.results.filter(outcome=Outcome.PENDING)
        pending.update(outcome=Outcome.FAILED, error=error, at=timezone.now())
        self._count()
        queue_notices(self.run)

    def may_view(self, user: User) -> bool:
        return user.has_perm("syncs.view_syncrun")

    def context(self, request: HttpRequest) -> dict[str, Any]:
        return {"sync": self.sync.defer("request").get(), **image_table(self.results, request)}

    def _count(self) -> None:
        counts = {
            outcome: Count("pk", filter=Q(outcome=outcome))
            for outcome in ("copied", "unchanged", "failed")
        }
        self.sync.update(
            **self.results.aggregate(**counts, bytes_sent=Sum("bytes_sent", default=0))
        )
