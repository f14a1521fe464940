"""The way to a registry: through a proxy, or over a connection that was dialled in advance."""

import os
import socket
import threading
from contextlib import suppress
from functools import cache

from tool.http.urls import Url, api_root
from tool.job import Job

MOST_DIALS = 16
DIAL_SECONDS = 0.4  # then libcurl takes over, which races addresses and names what went wrong


class Dial(threading.Thread):
    def __init__(self, url: Url) -> None:
        super().__init__(daemon=True)
        self._address = url.host.strip("[]"), url.port
        self.connection: socket.socket | None = None

    def run(self) -> None:
        with suppress(OSError, UnicodeError):
            self.connection = socket.create_connection(self._address, DIAL_SECONDS)


dials: dict[str, Dial] = {}
"""By origin, until a request takes the connection."""


def dial_ahead(job: Job) -> None:
    """Importing the engine takes about as long as reaching another region, so do both at once."""
    for location in job.sources() | job.destinations():
        settings = job.settings_for(location)
        if settings.directory or len(dials) == MOST_DIALS:
            continue
        root = api_root(location.host, settings.plain_http)
        if root.origin not in dials and not proxy_for(root):
            dials[root.origin] = Dial(root)
            dials[root.origin].start()


def proxy_for(url: Url) -> str:
    return _proxy(url.scheme, f"{url.host}:{url.port}")


@cache
def _proxy(scheme: str, host: str) -> str:
    if f"{scheme}_proxy" not in map(str.lower, os.environ):  # spares a slow import
        return ""
    from urllib.request import getproxies, proxy_bypass

    return "" if proxy_bypass(host) else getproxies().get(scheme, "")
