from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest

from portal.jobs.pages import RunPage
from syncs.models.notices import Notice, NoticeTarget


class NoticePage(RunPage):
    label = "Notice"
    buttons = "syncs/notice_buttons.html"

    def context(self, request: HttpRequest) -> dict[str, Any]:
        its_target = Notice.objects.filter(pk=self.run.pk).values("target_id")
        return {"target": NoticeTarget.objects.filter(pk__in=its_target).first()}

    def may_cancel(self, user: User) -> bool:
        return user.has_perm("syncs.change_noticetarget")
