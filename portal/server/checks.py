"""Mistakes in the environment, reported at start with a hint."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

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
