"""Who asks for a run, and what they may do."""

from dataclasses import dataclass
from typing import Self

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from portal.jobs.models import Trigger


@dataclass(frozen=True)
class Caller:
    """A user and the route by which they ask, or a part of Transship that acts by itself."""

    user: User | None
    trigger: Trigger
    name: str = ""
    permissions: frozenset[str] = frozenset()

    @classmethod
    def unattended(cls, name: str, trigger: Trigger, *permissions: str) -> Self:
        """A caller with no user, such as the scheduler. It has only the permissions listed."""
        return cls(None, trigger, name, frozenset(permissions))

    @property
    def display_name(self) -> str:
        return self.user.username if self.user else self.name

    def require(self, permission: str, to: str) -> None:
        if self.user:
            require(self.user, permission, to)
        elif permission not in self.permissions:
            raise PermissionDenied(f"{self.name} may not {to}.")


# For jobs that Transship starts for its own needs. They are neither audited nor ever refused.
SYSTEM = Caller.unattended("Transship", Trigger.SYSTEM)


def api_caller(user: User, permission: str, to: str) -> Caller:
    """The user of an API call, who must have this permission."""
    require(user, permission, to)
    return Caller(user, Trigger.API)


def require(user: User, permission: str, to: str) -> None:
    if not user.has_perm(permission):
        raise PermissionDenied(f"Your role does not let you {to}.")
