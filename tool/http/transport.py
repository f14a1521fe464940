"""Connections: TLS, proxies, idle timeouts, and aiohttp's errors in our terms."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp

from tool import __version__
from tool.errors import (
    ConfigError,
    DnsError,
    StoreError,
    TlsError,
    ToolError,
    TransientError,
    UnreachableError,
)
from tool.http.messages import Request, Response, Stream
from tool.job import RegistrySettings
from tool.units import format_duration

CONNECT_SECONDS = 10
WRITE_SIZE = 2**16  # a TLS connection keeps a buffer as large as its largest write
_FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, UnicodeError)


class Transport:
    """Sends one request as it is: no sign-in, redirect or retry."""

    def __init__(self, settings: RegistrySettings, idle_timeout: float) -> None:
        self._idle = idle_timeout
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_trust(settings), ttl_dns_cache=60),
            timeout=aiohttp.ClientTimeout(sock_connect=min(CONNECT_SECONDS, idle_timeout * 0.9)),
            headers={"User-Agent": f"transship/{__version__}", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            read_bufsize=2**18,
            max_field_size=2**16,
        )

    async def send(self, request: Request, authorization: str = "") -> Response:
        """Returns once the head of the response is in. The caller closes the response."""
        headers = {**request.headers, **({"Authorization": authorization} if authorization else {})}
        started = time.monotonic()
        reply = await self._start(request, headers)
        return Response(reply, _Download(reply, self._idle), time.monotonic() - started)

    async def close(self) -> None:
        with suppress(TimeoutError):  # a stalled upload never drains
            async with asyncio.timeout(0.2):
                await self._session.close()

    async def _start(self, request: Request, headers: dict[str, str]) -> aiohttp.ClientResponse:
        url, body = request.url, request.body
        watchdog = asyncio.timeout(self._idle)
        upload = None
        if isinstance(body, Stream):
            headers["Content-Length"] = str(body.size)
            upload = _Upload(body, watchdog, self._idle)
        try:
            async with watchdog:
                return await self._session.request(
                    request.method,
                    url,
                    headers=headers,
                    data=upload.pieces() if upload else body,
                    allow_redirects=False,
                    proxy=proxy_for(url.scheme, f"{url.host}:{url.port}"),
                )
        except _FAILURES as error:
            raise (upload and upload.failure) or _translate(error, self._idle) from None
        finally:
            if upload:
                upload.watchdog = None


class _Upload:
    """A body that holds the timeout off for as long as the server keeps taking it."""

    def __init__(self, stream: Stream, watchdog: asyncio.Timeout, idle: float) -> None:
        self._stream = stream
        self._idle = idle
        self.watchdog: asyncio.Timeout | None = watchdog
        self.failure: ToolError | None = None  # aiohttp would report it as the connection's

    async def pieces(self) -> AsyncGenerator[memoryview]:
        try:
            self._allow(None)  # the wait for the source has its own timeout
            async for chunk in self._stream.chunks:
                for start in range(0, len(chunk), WRITE_SIZE):
                    self._allow(self._idle)
                    yield memoryview(chunk)[start : start + WRITE_SIZE]
                self._allow(None)
        except ToolError as error:
            self.failure = error
            raise
        # Buffers have yet to drain, and the registry to move the blob into place.
        self._allow(self._idle + min(self._stream.size / 100_000, 9 * self._idle))

    def _allow(self, seconds: float | None) -> None:
        if self.watchdog and not self.watchdog.expired():
            self.watchdog.reschedule(seconds and asyncio.get_running_loop().time() + seconds)


class _Download:
    def __init__(self, reply: aiohttp.ClientResponse, idle: float) -> None:
        self._content = reply.content
        self._idle = idle

    def __aiter__(self) -> "_Download":
        return self

    async def __anext__(self) -> bytes:
        try:
            chunk = self._content.read_nowait()
            if not chunk and not self._content.at_eof():
                async with asyncio.timeout(self._idle):
                    chunk = await self._content.readany()
        except _FAILURES as error:
            raise _translate(error, self._idle) from None
        if not chunk:
            raise StopAsyncIteration
        return chunk


def _trust(settings: RegistrySettings) -> ssl.SSLContext | bool:
    """True is the context that aiohttp has made already: the system's roots are slow to load."""
    if settings.skip_verify or settings.insecure:
        return False
    return _context(settings.ca_bundle) if settings.ca_bundle.strip() else True


@cache
def _context(ca_bundle: str) -> ssl.SSLContext:
    """The bundle adds to the system's roots, which a redirect to a storage service needs."""
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=ca_bundle.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise ConfigError("The CA bundle holds no PEM certificate.", "ca_bundle") from None
    return context


@cache
def proxy_for(scheme: str, host: str) -> str | None:
    proxy = getproxies().get(scheme)
    if not proxy or proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _translate(error: Exception, idle: float) -> StoreError:
    """aiohttp's own messages are never passed on: they hold whole URLs."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "verification failed")
            return TlsError(
                f"The TLS certificate of {error.host} is not trusted ({reason}). "
                "Give the CA bundle that signed it."
            )
        case aiohttp.ClientSSLError():
            return TlsError(
                f"The TLS handshake failed ({getattr(error.os_error, 'reason', 'no reason')}). "
                "If the registry speaks plain HTTP, declare that."
            )
        case aiohttp.ClientConnectorDNSError():
            return DnsError(f"DNS does not know the name {error.host}.")
        case aiohttp.ClientConnectorError():
            reason = os.strerror(error.errno) if error.errno else "No connection"
            return UnreachableError(f"{error.host}:{error.port} is unreachable ({reason}).")
        case aiohttp.ConnectionTimeoutError():
            return UnreachableError("The host is unreachable (connecting timed out).")
        case aiohttp.ClientHttpProxyError():
            return UnreachableError(f"The proxy answered HTTP {error.status}.")
        case TimeoutError():
            return TransientError(
                f"Timed out: the connection was idle for {format_duration(idle)}."
            )
        case aiohttp.InvalidURL() | UnicodeError():
            return StoreError("An address, the proxy's or one that the registry gave, is illegal.")
        case aiohttp.ClientResponseError():
            return TransientError("The answer is not valid HTTP.")
    return TransientError("The connection was cut.")
