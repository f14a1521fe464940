"""The connections of one client: TLS, proxies, and the choice of HTTP version."""

import asyncio
import os
import time
from contextlib import suppress

import pycurl

from tool import __version__
from tool.errors import TransientError
from tool.http.exchange import Exchange
from tool.http.messages import Request, Response, Stream
from tool.http.preconnect import PRECONNECT_SECONDS, ConnectThread, Preconnector
from tool.http.proxy import proxy_for
from tool.http.trust import ca_file, client_identity
from tool.http.urls import Url
from tool.protocol.spec import RegistrySettings

CONNECT_SECONDS = 10
KEPT_CONNECTIONS = 256
_HEADERS = {
    "User-Agent": f"transship/{__version__}",
    "Accept-Encoding": "identity",
    "Content-Type": "",  # empty values remove libcurl's defaults for these two
    "Expect": "",
}


class Transport:
    """Sends one request, without authentication, redirects or retries.

    Small requests share one connection where the host speaks HTTP/2. A large one gets its own, on
    HTTP/1.1, so that it neither delays the others nor is slowed by HTTP/2 flow control.
    """

    def __init__(
        self, settings: RegistrySettings, idle_timeout: float, preconnector: Preconnector
    ) -> None:
        identity = client_identity(settings.client_certificate, settings.client_key)
        self._preconnector = preconnector
        self._proxies: dict[str, str] = {}  # by origin
        self._multiplexed: set[str] = set()  # origins
        # A shared HTTP/2 connection would exceed a fixed limit.
        self._may_multiplex = not settings.connections
        self._idle = idle_timeout
        self._pool = pycurl.AsyncCurlMulti()
        self._pool.setopt(pycurl.M_MAXCONNECTS, KEPT_CONNECTIONS)
        self._pool.setopt(pycurl.M_MAX_CONCURRENT_STREAMS, KEPT_CONNECTIONS)
        self._ca_file = ca_file(settings.ca_bundle)
        authorities = f"/dev/fd/{self._ca_file.fileno()}"
        verify = not (settings.skip_verify or settings.insecure)
        self._template = pycurl.Curl()
        for option, value in {
            pycurl.CAINFO: authorities,
            pycurl.CAPATH: None,
            pycurl.PROXY_CAINFO: authorities,
            pycurl.PROXY_CAPATH: None,
            pycurl.SSL_VERIFYPEER: verify,
            pycurl.SSL_VERIFYHOST: 2 * verify,
            pycurl.CONNECTTIMEOUT_MS: int(1000 * min(CONNECT_SECONDS, idle_timeout * 0.9)),
            pycurl.PROXY: "",  # stops libcurl from reading the environment; see proxy_for
            pycurl.NOPROXY: "",
            pycurl.NOSIGNAL: True,
            pycurl.PATH_AS_IS: True,
        }.items():
            self._template.setopt(option, value)
        if identity:
            self._template.setopt(pycurl.SSLCERT_BLOB, identity)
            self._template.setopt(pycurl.SSLKEY_BLOB, identity)

    async def send(self, request: Request, authorization: str = "") -> Response:
        """Returns once the response has begun. The caller closes the response."""
        url, curl = request.url, self._handle(request, authorization)
        if thread := self._preconnector.take(url):
            await _use_connection(curl, url, thread)
        if request.on_send:
            request.on_send(time.monotonic())
        exchange = Exchange(self._pool, curl, request, self._idle)
        try:
            response = await exchange.response()
        except BaseException as error:
            exchange.close()
            if isinstance(error, TransientError) and self.multiplexes(url) and not request.large:
                # The shared connection may have died silently, and would fail every retry.
                self._may_multiplex = False
            raise
        if exchange.is_multiplexed:
            self._multiplexed.add(url.origin)
        return response

    def multiplexes(self, url: Url) -> bool:
        return self._may_multiplex and url.origin in self._multiplexed

    async def close(self) -> None:
        await self._pool.aclose()
        self._template.close()
        self._ca_file.close()

    def _handle(self, request: Request, authorization: str) -> pycurl.Curl:
        url, body, curl = request.url, request.body, self._template.duphandle()
        headers = {**_HEADERS, **request.headers, "Authorization": authorization}
        curl.setopt(pycurl.URL, url.origin + url.target)
        curl.setopt(pycurl.HTTPHEADER, [f"{name}: {value}" for name, value in headers.items()])
        if url.origin not in self._proxies:
            self._proxies[url.origin] = proxy_for(url)
        if proxy := self._proxies[url.origin]:
            curl.setopt(pycurl.PROXY, os.fsencode(proxy))
            # Without this, libcurl uses port 1080 for a proxy that names no port.
            curl.setopt(pycurl.PROXYPORT, 443 if proxy.startswith("https:") else 80)
        if request.large or not self._may_multiplex:
            curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        elif self.multiplexes(url):
            curl.setopt(pycurl.PIPEWAIT, True)
        if request.method == "HEAD":
            curl.setopt(pycurl.NOBODY, True)
        elif request.method != "GET":
            curl.setopt(pycurl.CUSTOMREQUEST, request.method)
            if not isinstance(body, Stream):
                curl.setopt(pycurl.POSTFIELDS, body or b"")
        return curl


async def _use_connection(curl: pycurl.Curl, url: Url, thread: ConnectThread) -> None:
    if thread.is_alive():
        await asyncio.to_thread(thread.join, PRECONNECT_SECONDS)
    with suppress(OSError):  # the host has hung up since
        if connection := thread.connection:
            curl.setopt(pycurl.RESOLVE, [f"+{url.host}:{url.port}:{connection.getpeername()[0]}"])
            curl.setopt(pycurl.OPENSOCKETFUNCTION, lambda *_: connection)
            curl.setopt(pycurl.SOCKOPTFUNCTION, lambda *_: pycurl.SOCKOPT_ALREADY_CONNECTED)
