"""An export as a job: exports/writing.py is its child."""

import sys
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils import timezone

from exports import access
from exports.expiry import remove_files
from exports.models import Export
from portal.jobs import queue
from portal.jobs.kinds import Event, Job, Verdict
from portal.jobs.models import Status


class ExportJob(Job):
    label = "Export"
    lane = "export"
    command = [sys.executable, "-P", "-m", "exports"]
    template = "exports/file.html"
    unit = "rows"
    audited_as = "export"

    @cached_property
    def export(self) -> Export:
        return Export.objects.get(pk=self.run.pk)

    def prepare(self) -> dict[str, Any]:
        return {"export": self.run.pk, "files": self.export.stored_names}

    def conclude(self, closing: Event, exit_status: int) -> Verdict:
        if cause := closing.get("interrupted"):
            return queue.crashed(self.run, cause)
        if exit_status == 0:
            self._update(**closing["file"])
        return super().conclude(closing, exit_status)

    def on_finished(self) -> None:
        if self.run.status == Status.SUCCEEDED:
            self._update(expires_at=timezone.now() + timedelta(days=settings.EXPORT_KEEP_DAYS))
        else:
            self._update(expires_at=timezone.now())
            remove_files(self.export)

    def may_view(self, user: User) -> bool:
        return access.is_owner_or_administrator(user, self.run)

    def may_cancel(self, user: User) -> bool:
        return self.may_view(user)

    def context(self, request: HttpRequest) -> dict[str, Any]:
        return {"export": self.export}

    def _update(self, **fields: Any) -> None:
        Export.objects.filter(pk=self.run.pk).update(**fields)
