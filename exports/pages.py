from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest

from exports import access
from exports.models import Export
from portal.jobs.pages import RunPage


class ExportPage(RunPage):
    label = "Export"
    template = "exports/file.html"
    unit = "rows"

    def may_view(self, user: User) -> bool:
        return access.is_owner_or_administrator(user, self.run)

    def may_cancel(self, user: User) -> bool:
        return self.may_view(user)

    def context(self, request: HttpRequest) -> dict[str, Any]:
        return {"export": Export.objects.get(pk=self.run.pk)}
