"""The users who have no password: service accounts, and people of the OpenID provider."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import models


class ServiceAccount(models.Model):
    """Marks a user as a program. It holds tokens, and cannot sign in."""

    user = models.OneToOneField(
        User, models.CASCADE, primary_key=True, related_name="service_account"
    )

    class Meta:
        default_permissions = ()
        verbose_name_plural = "kind"  # as the audit trail labels it

    def __str__(self) -> str:
        return "service account"


class Identity(models.Model):
    """Who a user is at the provider. A name or an address can pass to somebody else; this can't."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True)
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        default_permissions = ()
        verbose_name_plural = "identity"
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_an_identity")
        ]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


def is_service_account(user: User) -> bool:
    return hasattr(user, "service_account")


def kind_of(user: User) -> str:
    if is_service_account(user):
        return "service account"
    return "single sign-on" if hasattr(user, "identity") else "password"


class PasswordPolicy:
    """An authentication backend that only refuses. It comes before the check of passwords."""

    def authenticate(self, request: Any, username: str | None = None, **credentials: Any) -> None:
        user = User.objects.filter(username=username or "").first()
        only = settings.EMERGENCY_ADMIN.lower()
        if user and (kind_of(user) != "password" or only not in ("", user.username.lower())):
            raise PermissionDenied
