from typing import Any

from django.contrib.auth.models import User
from django.dispatch import receiver

from portal.accounts.openid_users import groups_received
from syncs.models import Team


@receiver(groups_received)
def follow_groups(user: User, groups: set[str], **kwargs: Any) -> None:
    """A team that names no group keeps the members that an administrator gave it."""
    for team in Team.objects.exclude(group=""):
        (team.members.add if team.group in groups else team.members.remove)(user)
