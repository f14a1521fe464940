"""Logs every sign-in, good or bad."""

from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest

from portal.accounts.throttle import known_name
from portal.audit.models import SignIn
from portal.server.addresses import client_address


@receiver(user_logged_in)
def log_success(request: HttpRequest, user: User, **kwargs: Any) -> None:
    log_sign_in(request, user.username, SignIn.Outcome.SUCCEEDED)


@receiver(user_login_failed)
def log_failure(request: HttpRequest | None, credentials: dict[str, str], **kwargs: Any) -> None:
    if request is None:  # code that checks a password is not a sign-in
        return
    # This runs before django-axes counts the attempt, so the flag is from earlier ones.
    throttled = getattr(request, "axes_locked_out", False)
    outcome = SignIn.Outcome.THROTTLED if throttled else SignIn.Outcome.FAILED
    log_sign_in(request, known_name(credentials.get("username") or ""), outcome)


def log_sign_in(request: HttpRequest, username: str, outcome: SignIn.Outcome) -> None:
    SignIn.objects.create(
        username=username,
        outcome=outcome,
        address=client_address(request),
        user_agent=request.META.get("HTTP_USER_AGENT", "")[:300],
    )
