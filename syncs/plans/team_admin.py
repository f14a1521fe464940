"""Limits the plans' admin to what a team's member may see, edit and choose."""

from typing import Any, cast

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest

from portal.ui.admin import RecordAdmin
from syncs.models import Registry, SyncPlan
from syncs.rules.access import Access
from syncs.rules.members import by_role, plans_for


def registry_choices(request: HttpRequest, *, to_write: bool) -> QuerySet[Registry]:
    access = Access.of_user(cast(User, request.user))
    return Registry.objects.filter(
        region__in=access.destinations() if to_write else access.sources()
    )


class TeamPlansAdmin(RecordAdmin[SyncPlan]):
    def get_queryset(self, request: HttpRequest) -> QuerySet[SyncPlan]:
        return plans_for(cast(User, request.user), "view")

    def has_start_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("syncs.start_sync")

    def has_change_permission(self, request: HttpRequest, obj: SyncPlan | None = None) -> bool:
        return super().has_change_permission(request, obj) and _may(request, "change", obj)

    def has_delete_permission(self, request: HttpRequest, obj: SyncPlan | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may(request, "delete", obj)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        user = cast(User, request.user)
        if db_field.name == "source":
            kwargs["queryset"] = registry_choices(request, to_write=False)
        elif not by_role(user, "syncs.change_syncplan"):
            teams = user.teams.exclude(grants=None)
            kwargs |= {"queryset": teams, "required": True, "initial": teams.first()}
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


def _may(request: HttpRequest, action: str, plan: SyncPlan | None) -> bool:
    return not plan or plans_for(cast(User, request.user), action).filter(pk=plan.pk).exists()
