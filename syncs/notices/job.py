"""A notice as a job: syncs/notices/sending.py is its child."""

import sys
from functools import cached_property
from typing import Any

from django.conf import settings

from portal.encryption import decrypt
from portal.jobs.kinds import CannotStart, Verdict
from portal.jobs.models import Status
from syncs.models.notices import Notice, NoticeTarget
from syncs.notices import messages
from syncs.notices.queueing import NoticeRequest
from syncs.tool_job import ToolJob
from tool.protocol.events import Finished
from tool.units import format_duration

RETRY_AFTER = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)  # seconds


class NoticeJob(ToolJob):
    lane = "short"
    command = [sys.executable, "-P", "-m", "syncs.notices.sending"]

    @cached_property
    def notice(self) -> Notice:
        return Notice.objects.select_related("sync").get(pk=self.run.pk)

    def prepare(self) -> dict[str, Any]:
        """Reads the target as it is now, so that a retry goes to a corrected URL."""
        target = NoticeTarget.objects.filter(pk=self.notice.target_id).first()
        if not target or not (target.enabled or self.notice.is_test):
            raise CannotStart(f"Not sent, as its target was {'disabled' if target else 'deleted'}.")
        if not target.url:  # erased with a lost key
            raise CannotStart("Not sent, as its target's URL must be entered again.")
        job = {"kind": target.kind, "url": decrypt(target.url)}
        site = settings.SITE_URL or target.portal_url
        if target.kind == NoticeTarget.Kind.APPRISE:
            return job | messages.for_people(self.notice, site)
        return job | {
            "id": NoticeRequest.model_validate(self.run.request).message_id,
            "secret": decrypt(target.secret),
            "body": messages.for_programs(self.notice, site),
        }

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        if exit_status == 0 or self.notice.is_test:  # somebody is waiting for a test's result
            return Verdict.of_exit(exit_status, finished.text)
        if self.run.attempts > len(RETRY_AFTER):
            gave_up = f"Gave up after {self.run.attempts} attempts."
            return Verdict(Status.FAILED, f"{finished.error} {gave_up}")
        delay = RETRY_AFTER[self.run.attempts - 1]
        again = f"Trying again after {format_duration(delay)}."
        return Verdict(Status.WAITING, f"{finished.error} {again}", delay)
