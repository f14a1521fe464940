from typing import Any

from django.http import HttpRequest

from portal.jobs.pages import RunPage
from syncs.models import Registry
from syncs.registries.inspection import InspectRequest


class InspectPage(RunPage):
    label = "Connection test"
    permission = "syncs.view_registry"
    buttons = "syncs/inspection_buttons.html"

    def context(self, request: HttpRequest) -> dict[str, Any]:
        tested = InspectRequest.model_validate(self.run.request).registry.registry_id
        return {
            "registry": Registry.objects.filter(pk=tested or 0).first(),
            "has_others": Registry.objects.exclude(pk=tested or 0).exists(),
        }
