"""Where a request came from."""

import re
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest

WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")


def client_address(request: HttpRequest) -> str:
    """The peer's address or, behind trusted proxies, the one that the first of them saw.

    Each proxy appends to X-Forwarded-For, so all that lies further left is the client's own word.
    """
    hops = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    if 0 < settings.TRUSTED_PROXIES <= len(hops):
        text = hops[-settings.TRUSTED_PROXIES].strip().partition("%")[0]
        if match := WITH_PORT.fullmatch(text):
            text = match[1] or match[2]
        with suppress(ValueError):
            return str(ip_address(text))
    return str(request.META.get("REMOTE_ADDR", ""))
