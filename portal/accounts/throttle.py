"""What django-axes asks of us to throttle sign-in by name and address."""

from typing import Any

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.crypto import salted_hmac


def known_name(typed: str) -> str:
    """The name if a user has it. Anything else may be a password in the wrong box."""
    return typed if User.objects.filter(username=typed).exists() else ""


def counted_name(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Unknown names are throttled like real ones, under too short a hash to tell what they were."""
    typed = (credentials or {}).get("username") or ""
    return known_name(typed) or f"unknown {salted_hmac(__name__, typed).hexdigest()[:4]}"


def refuse(request: HttpRequest, *args: Any) -> HttpResponse:
    context = {
        "form": AuthenticationForm(),
        "next": request.POST.get("next", ""),
        "wait_minutes": settings.SIGN_IN_COOL_OFF_MINUTES,
    }
    return render(request, "portal/login.html", context, status=429)
