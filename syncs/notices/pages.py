from django.contrib.auth.models import User

from portal.jobs.pages import RunPage


class NoticePage(RunPage):
    label = "Notice"

    def may_cancel(self, user: User) -> bool:
        return user.has_perm("syncs.change_noticetarget")
