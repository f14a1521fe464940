"""The way to a registry: through a proxy, or over a connection that was dialled in advance."""

import os
import socket
import threading
from contextlib import closing, suppress
from functools import cache

from tool.cache import Cache
from tool.errors import StoreError
from tool.http.urls import Url, api_root
from tool.protocol.spec import JobSpec

MAX_HOSTS = 16
PRECONNECT_SECONDS = 0.4  # then libcurl takes over, which races addresses and names what went wrong


class ConnectThread(threading.Thread):
    def __init__(self, url: Url) -> None:
        super().__init__(daemon=True)
        self._address = url.host.strip("[]"), url.port
        self.connection: socket.socket | None = None

    def run(self) -> None:
        with suppress(OSError, UnicodeError):
            self.connection = socket.create_connection(self._address, PRECONNECT_SECONDS)


dials: dict[str, ConnectThread] = {}
"""By origin, until a request takes the connection."""


def dial_ahead(job: JobSpec) -> None:
    """Importing the engine takes about as long as reaching another region, so do both at once."""
    everywhere = {each.host: job.settings_for(each) for each in job.sources() | job.destinations()}
    hosts = [host for host in everywhere if not everywhere[host].directory][:MAX_HOSTS]
    for host in hosts:
        _dial(api_root(host, everywhere[host].plain_http))
    with closing(Cache(job.cache)) as cache, suppress(StoreError):
        for realm in filter(None, (cache.get(realm_cache_key(host)) for host in hosts)):
            _dial(Url.parse(realm))


def realm_cache_key(host: str) -> str:
    """Where its token service was last time. Nothing is sent there until it says so again."""
    return f"realm {host}"


def _dial(url: Url) -> None:
    if url.origin not in dials and not proxy_for(url):
        dials[url.origin] = ConnectThread(url)
        dials[url.origin].start()


def proxy_for(url: Url) -> str:
    return _proxy(url.scheme, f"{url.host}:{url.port}")


@cache
def _proxy(scheme: str, host: str) -> str:
    if f"{scheme}_proxy" not in map(str.lower, os.environ):  # spares a slow import
        return ""
    from urllib.request import getproxies, proxy_bypass

    return "" if proxy_bypass(host) else getproxies().get(scheme, "")
