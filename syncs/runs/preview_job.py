"""A dry run of a sync."""

from typing import Any

from django.db.models import QuerySet

from portal.jobs.kinds import Verdict
from portal.jobs.models import Status, TaskRun
from syncs.models import LeftOut, PreviewImage
from syncs.runs.request_job import SyncRequestJob
from syncs.runs.results import PreviewResults, first_failure
from tool.protocol.events import Event, Finished


class PreviewJob(SyncRequestJob):
    lane = "short"

    @property
    def rows(self) -> QuerySet[PreviewImage]:
        return PreviewImage.objects.filter(run=self.run)

    def prepare(self) -> dict[str, Any]:
        return self.spec(selected=False) | {"dry_run": True}

    def record(self, events: list[Event]) -> None:
        PreviewResults(self.run, self.request, events).store()

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        if finished.error:
            delete_findings(self.run)
            return Verdict(Status.FAILED, finished.error)
        images = PreviewImage.objects.filter(run=self.run)
        counts = images.counts()
        summary = "{new} new, {changed} to overwrite, {unchanged} unchanged".format_map(counts)
        if failure := first_failure(images):
            return Verdict(Status.FAILED, f"{summary}, {counts['failed']} failed. {failure}")
        return Verdict(Status.SUCCEEDED, f"{summary}. Nothing was written.")

    def on_finished(self, concluded: bool) -> None:
        super().on_finished(concluded)
        if not concluded:  # so that half a selection is never confirmed
            delete_findings(self.run)


def delete_findings(dry_run: TaskRun) -> None:
    PreviewImage.objects.filter(run=dry_run).delete()
    LeftOut.objects.filter(run=dry_run).delete()
