"""Finds the proxy for a URL in HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""

import os

from tool.http.urls import Url


def proxy_for(url: Url) -> str:
    """Returns the proxy's address, or "" for a direct connection."""
    if f"{url.scheme}_proxy" not in map(str.lower, os.environ):  # avoids a slow import
        return ""
    from urllib.request import getproxies, proxy_bypass

    return "" if proxy_bypass(f"{url.host}:{url.port}") else getproxies().get(url.scheme, "")
