"""What being in a team permits. Grants then say where: see access.py."""

from typing import Any

from django.contrib.auth.backends import BaseBackend, ModelBackend
from django.contrib.auth.models import User
from django.db.models import QuerySet

from portal.accounts.roles import EDIT_PLANS, VIEWER
from syncs.models import SyncPlan, Team

WITH_GRANTS = VIEWER | EDIT_PLANS | {"syncs.start_sync"}


class TeamBackend(BaseBackend):
    def get_user_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if not user_obj.is_active or obj is not None:
            return set()
        if "_team_permissions" not in vars(user_obj):
            grants = set(Team.objects.filter(members=user_obj).values_list("grants", flat=True))
            found = WITH_GRANTS if any(grants) else VIEWER if grants else set()
            user_obj._team_permissions = found
        return set(user_obj._team_permissions)

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        return perm in WITH_GRANTS and super().has_perm(user_obj, perm, obj)

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        return any(each.startswith(f"{app_label}.") for each in self.get_all_permissions(user_obj))


def by_role(user: User, permission: str) -> bool:
    """Whether the user has the permission for the whole site, and not just through a team."""
    return ModelBackend().has_perm(user, permission)


def plans_for(user: User, action: str) -> QuerySet[SyncPlan]:
    """The plans that the user may view, change or delete."""
    if by_role(user, f"syncs.{action}_syncplan"):
        return SyncPlan.objects.all()
    return SyncPlan.objects.filter(team__in=user.teams.all())
