import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone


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
        if not found or found.has_expired:
            return None
        if found.last_used_on != (today := timezone.now().date()):
            matching.update(last_used_on=today)
        return found.user


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
