import hashlib
import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models


class ApiToken(models.Model):
    """Lets a program act as its user. Only the token's hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Token of {self.user}"

    @classmethod
    def issue(cls, user: User) -> str:
        token = f"tsp_{secrets.token_urlsafe(32)}"
        cls.objects.create(user=user, digest=_digest(token))
        return token

    @classmethod
    def user_of(cls, token: str) -> User | None:
        return User.objects.filter(api_tokens__digest=_digest(token), is_active=True).first()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
