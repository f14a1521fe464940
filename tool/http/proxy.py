"""Finds the proxy for a URL in HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""

import os
from contextlib import suppress

from tool.http.urls import Url


def proxy_for(url: Url) -> str:
    """Returns the proxy's address, or "" for a direct connection."""
    if f"{url.scheme}_proxy" not in map(str.lower, os.environ):  # avoids a slow import
        return ""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    direct = proxy_bypass(f"{url.host}:{url.port}") or _in_networks(url.host, proxies.get("no", ""))
    return "" if direct else proxies.get(url.scheme, "")


def _in_networks(host: str, entries: str) -> bool:
    """Whether the host is an address in an entry such as 10.0.0.0/8, as Go and curl read it."""
    from ipaddress import ip_address, ip_network

    for entry in entries.split(","):
        with suppress(ValueError):
            if ip_address(host.strip("[]")) in ip_network(entry.strip(), strict=False):
                return True
    return False
