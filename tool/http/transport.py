"""The connections of one client: TLS, proxies, and the choice of HTTP version."""

import os
from functools import cache

import pycurl

from tool import __version__
from tool.errors import TransientError
from tool.http.exchange import Exchange
from tool.http.messages import Request, Response, Stream
from tool.http.trust import authorities_file
from tool.job import RegistrySettings

CONNECT_SECONDS = 10
KEPT_CONNECTIONS = 256
BUFFER_SIZE = 2**17
_HEADERS = {
    "User-Agent": f"transship/{__version__}",
    "Accept-Encoding": "identity",
    "Content-Type": "",  # these two take libcurl's own away
    "Expect": "",
}


class Transport:
    """Sends one request as it is: no sign-in, redirect or retry.

    Small requests share one connection where the host speaks HTTP/2. A bulky one gets its own, on
    HTTP/1.1, where it neither holds up the others nor is held to the server's window.
    """

    def __init__(self, settings: RegistrySettings, idle_timeout: float) -> None:
        self.multiplexes = False  # as the latest answers showed
        self._may_multiplex = True
        self._idle = idle_timeout
        self._pool = pycurl.AsyncCurlMulti()
        self._pool.setopt(pycurl.M_MAXCONNECTS, KEPT_CONNECTIONS)
        self._pool.setopt(pycurl.M_MAX_CONCURRENT_STREAMS, KEPT_CONNECTIONS)
        self._authorities = authorities_file(settings.ca_bundle)
        authorities = f"/dev/fd/{self._authorities.fileno()}"
        verify = not (settings.skip_verify or settings.insecure)
        self._template = pycurl.Curl()
        for option, value in {
            pycurl.CAINFO: authorities,
            pycurl.CAPATH: None,
            pycurl.PROXY_CAINFO: authorities,
            pycurl.SSL_VERIFYPEER: verify,
            pycurl.SSL_VERIFYHOST: 2 * verify,
            pycurl.CONNECTTIMEOUT_MS: int(1000 * min(CONNECT_SECONDS, idle_timeout * 0.9)),
            pycurl.NOPROXY: "",
            pycurl.NOSIGNAL: True,
            pycurl.PATH_AS_IS: True,
            pycurl.BUFFERSIZE: BUFFER_SIZE,
            pycurl.UPLOAD_BUFFERSIZE: BUFFER_SIZE,
        }.items():
            self._template.setopt(option, value)

    async def send(self, request: Request, authorization: str = "") -> Response:
        """Returns once the response has begun. The caller closes the response."""
        exchange = Exchange(self._pool, self._handle(request, authorization), request, self._idle)
        try:
            response = await exchange.response()
        except BaseException as error:
            exchange.close()
            if isinstance(error, TransientError) and self.multiplexes and not request.bulky:
                # The shared connection may be dead without saying so, and would fail every retry.
                self.multiplexes = self._may_multiplex = False
            raise
        self.multiplexes = self._may_multiplex and (self.multiplexes or exchange.is_multiplexed)
        return response

    async def close(self) -> None:
        await self._pool.aclose()
        self._template.close()
        self._authorities.close()

    def _handle(self, request: Request, authorization: str) -> pycurl.Curl:
        url, body, curl = request.url, request.body, self._template.duphandle()
        headers = {**_HEADERS, **request.headers, "Authorization": authorization}
        curl.setopt(pycurl.URL, url.origin + url.target)
        curl.setopt(pycurl.PROXY, proxy_for(url.scheme, f"{url.host}:{url.port}"))
        curl.setopt(pycurl.HTTPHEADER, [f"{name}: {value}" for name, value in headers.items()])
        if request.bulky or not self._may_multiplex:
            curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        elif self.multiplexes:
            curl.setopt(pycurl.PIPEWAIT, True)
        if request.method == "HEAD":
            curl.setopt(pycurl.NOBODY, True)
        elif request.method != "GET":
            curl.setopt(pycurl.CUSTOMREQUEST, request.method)
            if not isinstance(body, Stream):
                curl.setopt(pycurl.POSTFIELDS, body or b"")
        return curl


@cache
def proxy_for(scheme: str, host: str) -> str:
    if f"{scheme}_proxy" not in map(str.lower, os.environ):  # spares a slow import
        return ""
    from urllib.request import getproxies, proxy_bypass

    return "" if proxy_bypass(host) else getproxies().get(scheme, "")
