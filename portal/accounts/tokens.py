import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from portal.accounts.identities import is_service_account


class ApiToken(models.Model):
    """Lets a program act as its user. Only the token's hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField("expires", null=True)
    last_used_on = models.DateField(null=True)  # a day, so that calls need not write

    class Meta:
        verbose_name = "API token"
        default_permissions = ["delete"]

    def __str__(self) -> str:
        return f"{self.name} of {self.user}"

    @property
    def has_expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= timezone.now())

    @property
    def is_suspended(self) -> bool:
        """Only a sign-in tells that somebody is still with the company. It wakes the token."""
        if not settings.OIDC_ISSUER or is_service_account(self.user):
            return False
        seen = self.user.last_login or self.user.date_joined
        return seen < timezone.now() - timedelta(settings.OIDC_TOKEN_DAYS)

    @classmethod
    def issue(cls, user: User, name: str = "Token", days: int | None = None) -> str:
        token = f"tsp_{secrets.token_urlsafe(32)}"
        expires_at = timezone.now() + timedelta(days) if days else None
        cls.objects.create(user=user, name=name, digest=_digest(token), expires_at=expires_at)
        return token

    @classmethod
    def user_of(cls, token: str) -> User | None:
        matching = cls.objects.filter(digest=_digest(token))
        found = matching.filter(user__is_active=True).select_related("user").first()
        if not found or found.has_expired or found.is_suspended:
            return None
        if found.last_used_on != (today := timezone.now().date()):
            matching.update(last_used_on=today)
        vars(found.user)["token_name"] = found.name
        return found.user


def token_name(user: object) -> str | None:
    """The name of the token with which this user's request came, if it did."""
    return getattr(user, "token_name", None)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
