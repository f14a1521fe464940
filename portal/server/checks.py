"""Mistakes in the environment, reported at start with a hint."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

from portal.accounts.roles import ROLES
from portal.encryption import cipher


@checks.register()
def check_settings(**kwargs: Any) -> list[checks.CheckMessage]:
    return [checks.Error(mistake, hint, id="portal.E001") for mistake, hint in _mistakes()]


def _mistakes() -> Iterator[tuple[str, str]]:
    try:
        cipher()
    except ValueError:
        yield "TRANSSHIP_ENCRYPTION_KEY is not a key.", "Make one with: openssl rand -base64 32"
    url = urlsplit(settings.SITE_URL)
    if settings.SITE_URL and (url.scheme not in ("http", "https") or url.path or not url.netloc):
        yield "TRANSSHIP_URL is not a site's address.", "Write it as https://transship.example.com"
    yield from _sign_on_mistakes()


def _sign_on_mistakes() -> Iterator[tuple[str, str]]:
    if not settings.OIDC_ISSUER:
        if settings.EMERGENCY_ADMIN or settings.OIDC_CLIENT_ID:
            yield (
                "TRANSSHIP_OIDC_ISSUER is not set.",
                "The other settings of single sign-on need it.",
            )
        return
    url = urlsplit(settings.OIDC_ISSUER)
    is_local = url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
    if not (url.hostname and (url.scheme == "https" or is_local)):
        yield "TRANSSHIP_OIDC_ISSUER is not an HTTPS address.", "Write it as https://id.example.com"
    for name in ("OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET"):
        if not getattr(settings, name):
            yield f"TRANSSHIP_{name} is not set.", "Register Transship with the provider to get it."
    if "openid" not in settings.OIDC_SCOPES.split():
        yield "TRANSSHIP_OIDC_SCOPES lacks openid.", "Write it as: openid profile email groups"
    for group, role in settings.OIDC_ROLES:
        if not group or role not in ROLES or re.search(rf"=({'|'.join(ROLES)}),", group, re.I):
            hint = f"Write it as GROUP=ROLE;GROUP=ROLE. The roles are {', '.join(ROLES)}."
            yield f"TRANSSHIP_OIDC_ROLES cannot be read at {f'{group}={role}'!r}.", hint
