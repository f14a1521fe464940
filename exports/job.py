"""An export as a job: exports/writing.py is its child."""

import sys
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.utils import timezone

from exports.events import ExportFinished
from exports.expiry import remove_files
from exports.models import Export
from portal.jobs import queue
from portal.jobs.kinds import Job, Verdict
from portal.jobs.models import Status


class ExportJob(Job[ExportFinished]):
    lane = "export"
    command = [sys.executable, "-P", "-m", "exports"]

    @cached_property
    def export(self) -> Export:
        return Export.objects.get(pk=self.run.pk)

    def prepare(self) -> dict[str, Any]:
        return {"export": self.run.pk, "files": self.export.stored_names}

    def parse_event(self, fields: dict[str, Any]) -> ExportFinished:
        return ExportFinished(**{name: fields[name] for name in fields.keys() - {"event"}})

    def conclude(self, finished: ExportFinished, exit_status: int) -> Verdict:
        if finished.interrupted:
            return queue.crashed(self.run, finished.interrupted)
        self._update(rows=finished.rows, size=finished.size, sha256=finished.sha256)
        return Verdict.of_exit(exit_status, finished.error or finished.text)

    def on_finished(self, concluded: bool) -> None:
        if self.run.status == Status.SUCCEEDED:
            self._update(expires_at=timezone.now() + timedelta(days=settings.EXPORT_KEEP_DAYS))
        else:
            self._update(expires_at=timezone.now())
            remove_files(self.export)

    def _update(self, **fields: Any) -> None:
        Export.objects.filter(pk=self.run.pk).update(**fields)
