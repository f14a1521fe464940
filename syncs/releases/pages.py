from typing import Any

from django.http import HttpRequest

from syncs.releases.checks import regions_behind
from syncs.runs.pages import PreviewPage


class CheckPage(PreviewPage):
    label = "Release check"
    buttons = "syncs/check_buttons.html"

    def context(self, request: HttpRequest) -> dict[str, Any]:
        return super().context(request) | {"behind": regions_behind(self.run)}
