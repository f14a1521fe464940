"""A sync: hands the tool its job, and keeps what it reports of each image."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from portal.jobs.kinds import Verdict
from portal.jobs.models import Status
from syncs.inventory.failures import update_failures
from syncs.inventory.settling import settle_later
from syncs.models import ImageResult, SyncRun
from syncs.models.images import IN_PLACE, Outcome, Subject
from syncs.notices.queueing import queue_notices
from syncs.runs import retries, review
from syncs.runs.request_job import SyncRequestJob
from syncs.runs.results import SyncResults, first_failure
from syncs.runs.unchanged import share_results
from tool.protocol.events import Event, Finished, Image, Selected
from tool.units import count


class SyncJob(SyncRequestJob):
    lane = "sync"

    @property
    def sync(self) -> SyncRun:
        return SyncRun.objects.get(pk=self.run.pk)

    @property
    def rows(self) -> QuerySet[ImageResult]:
        return ImageResult.objects.filter(run_id=self.run.pk)

    def seconds_allowed(self) -> float:
        return retries.seconds_left(self.sync)

    def prepare(self) -> dict[str, Any]:
        retries.start_clock(self.sync)
        if review.start_attempt(self.sync, self.request):
            return review.Review(self.run).prepare()
        sync = self.sync
        sync.count_results()
        spec = self.spec(selected=sync.selected)
        sync.count_results()  # again, as failures that are tried again are now pending
        withheld = review.withheld(self.run)
        spec["images"] = [each for each in spec["images"] if each["destination"] not in withheld]
        earlier = {"bytes_sent": sync.bytes_sent, "bytes_saved": sync.bytes_saved}
        earlier["images"] = self.rows.filter(outcome__in=IN_PLACE).count()
        earlier["failed_at_first"] = self._gave_up_in(spec["first"], withheld)
        return spec | {"earlier": earlier, "log_unchanged": False}

    def _gave_up_in(self, host: str, withheld: set[str]) -> bool:
        """Whether something has failed there that the coming attempt does not try again."""
        if not host:
            return False
        paths = self.rows.filter(outcome=Outcome.FAILED).exclude(subject=Subject.IMAGE)
        return paths.exists() or any(each.startswith(f"{host}/") for each in withheld)

    def record(self, events: list[Event]) -> None:
        if self.sync.reviewing:
            review.Review(self.run).record(events)
            return
        SyncResults(self.run, self.request, events).store()
        if any(isinstance(event, Selected) for event in events):
            self.drop_paths_now_selected()
            SyncRun.objects.filter(pk=self.run.pk).update(selected=True)
        self._unlock_finished_registries(events)

    def _unlock_finished_registries(self, events: list[Event]) -> None:
        """So that a run which is slow in one region holds up nothing in the others."""
        paths = self.run.locked_paths
        hosts = {path.partition("/")[0] for path in paths}
        ended = {e.destination.partition("/")[0] for e in events if isinstance(e, Image)}
        unplaced = self.rows.exclude(outcome__in=IN_PLACE)
        for host in ended & hosts if len(hosts) > 1 else ():
            there = Q(destination=host) | Q(destination__prefix=f"{host}/")
            if not unplaced.filter(there).exists():
                paths = [path for path in paths if path.partition("/")[0] != host]
                self.run.locked_paths = paths
                self.run.save(update_fields=["locked_paths"])

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        sync = self.sync
        if sync.reviewing:
            return review.Review(self.run).conclude(finished, exit_status)
        sync.count_results()
        summary = f"{sync.copied} copied, {sync.unchanged} unchanged, {sync.failed} failed."
        if foreign := self.rows.filter(replaced_foreign=True).count():
            summary += f" Replaced {count(foreign, 'digest')} that Transship had not put there."
        if (
            exit_status == 0
            and sync.selected
            and not self.rows.exclude(outcome__in=IN_PLACE).exists()
        ):
            return Verdict(Status.SUCCEEDED, summary)
        cause = first_failure(self.rows) or "Not every image is in place."
        if self.request.in_order and sync.skipped:
            summary += f" Held back {count(sync.skipped, 'image')} for the other regions."
        message = finished.error or f"{summary} {cause}"
        return retries.try_again(sync, self.rows, message) or Verdict(Status.FAILED, message)

    def on_finished(self, concluded: bool) -> None:
        super().on_finished(concluded)
        review.close(self.sync)
        pending = self.rows.filter(outcome=Outcome.PENDING)
        pending.filter(writing=True).update(outcome=Outcome.UNSETTLED, at=timezone.now())
        pending.update(outcome=Outcome.SKIPPED, at=timezone.now())
        sync = self.sync
        sync.count_results()
        update_failures(sync, self.request)
        settle_later(sync)
        queue_notices(self.run)
        share_results(sync)
