"""Opening connections: DNS, proxies and TLS, each with an error of its own."""

import asyncio
import os
import socket
import ssl
import time
from functools import cache

from aiohappyeyeballs import AddrInfoType, start_connection

from tool.errors import ConfigError, DnsError, TlsError, TransientError, UnreachableError
from tool.http.connection import Connection
from tool.http.proxies import Proxy, proxy_for
from tool.http.urls import Origin
from tool.job import RegistrySettings
from tool.tasks import shared, spawn

CONNECT_SECONDS = 10
DNS_SECONDS = 60


class Dialer:
    def __init__(self, settings: RegistrySettings, idle_timeout: float) -> None:
        self._idle = idle_timeout
        self._trust = settings.ca_bundle.strip(), not (settings.skip_verify or settings.insecure)
        self._lookups: dict[Origin, tuple[float, asyncio.Task[list[AddrInfoType]]]] = {}

    async def dial(self, origin: Origin) -> Connection:
        proxy = proxy_for(origin)
        first = proxy.origin if proxy else origin
        where = f"The proxy {first.address}" if proxy else first.address
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                connection = await self._connect(first)
                if proxy and origin.scheme == "https":
                    await self._tunnel(connection, proxy, origin)
                return connection
        except ssl.SSLCertVerificationError as error:
            raise TlsError(
                f"The TLS certificate of {origin.host} is not trusted ({error.verify_message}). "
                "Give the CA bundle that signed it."
            ) from None
        except (ssl.SSLEOFError, ConnectionResetError):
            raise TransientError("The connection was cut during the TLS handshake.") from None
        except ssl.SSLError as error:
            raise TlsError(
                f"The TLS handshake failed ({error.reason}). "
                "If the registry speaks plain HTTP, declare that."
            ) from None
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else "no answer"
            raise UnreachableError(f"{where} is unreachable ({reason}).") from None

    async def _connect(self, origin: Origin) -> Connection:
        context = _context(*self._trust) if origin.scheme == "https" else None
        sock = await start_connection(await self._addresses(origin), happy_eyeballs_delay=0.25)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _, connection = await asyncio.get_running_loop().create_connection(
            lambda: Connection(self._idle),
            sock=sock,
            ssl=context,
            server_hostname=origin.host if context else None,
        )
        return connection

    async def _tunnel(self, connection: Connection, proxy: Proxy, origin: Origin) -> None:
        head = f"CONNECT {origin.address} HTTP/1.1\r\nHost: {origin.address}\r\n{proxy.header}\r\n"
        try:
            answer = await connection.ask(head.encode(), b"", has_body=False)
            if answer.status != 200:
                raise UnreachableError(f"The proxy answered HTTP {answer.status}.")
            secure = await asyncio.get_running_loop().start_tls(
                connection.transport,
                connection,
                _context(*self._trust),
                server_hostname=origin.host,
            )
        except BaseException:
            connection.close()
            raise
        assert secure
        connection.transport, connection.requests = secure, 0

    async def _addresses(self, origin: Origin) -> list[AddrInfoType]:
        if origin not in self._lookups or self._lookups[origin][0] < time.monotonic():
            self._lookups[origin] = time.monotonic() + DNS_SECONDS, spawn(_look_up(origin))
        try:
            return await shared(self._lookups[origin][1])
        except (OSError, UnicodeError):
            self._lookups.pop(origin, None)
            raise DnsError(f"DNS does not know the name {origin.host}.") from None


async def _look_up(origin: Origin) -> list[AddrInfoType]:
    loop = asyncio.get_running_loop()
    return list(await loop.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM))


@cache
def _context(ca_bundle: str, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_default_certs()  # also beside a bundle: blobs are often served from elsewhere
    try:
        if ca_bundle:
            context.load_verify_locations(cadata=ca_bundle.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise ConfigError("The CA bundle holds no PEM certificate.", "ca_bundle") from None
    return context
