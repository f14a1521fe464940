"""Opens TCP connections at start-up, while Python is still importing the rest of the tool.

The imports take about as long as a round trip to another region, so doing both at once saves
that round trip. This module must stay quick to import: no asyncio and no pycurl.
"""

import socket
import threading
from contextlib import closing, suppress

from tool.cache import Cache
from tool.errors import StoreError
from tool.http.proxy import proxy_for
from tool.http.urls import Url, api_root
from tool.protocol.spec import JobSpec

MAX_HOSTS = 16
PRECONNECT_SECONDS = 0.4  # then libcurl connects: it tries addresses in parallel and reports errors


class ConnectThread(threading.Thread):
    """Opens one connection. If that fails, `connection` stays None."""

    def __init__(self, url: Url) -> None:
        super().__init__(daemon=True)
        self._address = url.host.strip("[]"), url.port
        self.connection: socket.socket | None = None

    def run(self) -> None:
        with suppress(OSError, UnicodeError):
            self.connection = socket.create_connection(self._address, PRECONNECT_SECONDS)


class Preconnector:
    """Holds one early connection for each origin, until the first request there takes it."""

    def __init__(self) -> None:
        self._threads: dict[str, ConnectThread] = {}

    def start(self, job: JobSpec) -> None:
        """Connects to the job's registries, and to the token services that they last named."""
        locations = job.sources() | job.destinations()
        settings = {each.host: job.settings_for(each) for each in locations}
        hosts = [host for host in settings if not settings[host].directory][:MAX_HOSTS]
        for host in hosts:
            self._connect(api_root(host, settings[host].plain_http))
        with closing(Cache(job.cache)) as cache, suppress(StoreError):
            for realm in filter(None, (cache.get(realm_cache_key(host)) for host in hosts)):
                self._connect(Url.parse(realm))

    def take(self, url: Url) -> ConnectThread | None:
        return self._threads.pop(url.origin, None)

    def _connect(self, url: Url) -> None:
        if url.origin not in self._threads and not proxy_for(url):
            self._threads[url.origin] = thread = ConnectThread(url)
            thread.start()


def realm_cache_key(host: str) -> str:
    """The cache key for the origin of a registry's token service.

    The cached origin is only connected to. Nothing is sent until the registry names it again.
    """
    return f"realm {host}"
