from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse

Record = TypeVar("Record", bound=Model)


class SaveAndAct(admin.ModelAdmin[Record]):
    """A button named `_action` on the change form saves, then runs that action on the record."""

    def has_start_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("syncs.start_sync")

    def response_add(self, request: HttpRequest, obj: Record, *args: Any, **kwargs: Any) -> Any:
        return self._act(request, obj) or super().response_add(request, obj, *args, **kwargs)

    def response_change(self, request: HttpRequest, obj: Record) -> HttpResponse:
        return self._act(request, obj) or super().response_change(request, obj)

    def _act(self, request: HttpRequest, obj: Record) -> Any:
        if not (action := self.get_actions(request).get(request.POST.get("_action", ""))):
            return None
        return action[0](self, request, self.model._default_manager.filter(pk=obj.pk))
