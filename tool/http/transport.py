"""Sends one request as it is, on a kept connection: no sign-in, redirect or retry."""

import asyncio
import time
from collections import deque

from tool import __version__
from tool.errors import ToolError
from tool.http.connection import Connection, CutError
from tool.http.dialer import Dialer
from tool.http.messages import Request, Response, Stream
from tool.http.proxies import proxy_for
from tool.http.urls import Origin
from tool.job import RegistrySettings
from tool.tasks import spawn

KEEP_SECONDS = 30
_ALWAYS = f"User-Agent: transship/{__version__}\r\nAccept-Encoding: identity\r\n"


class Transport:
    def __init__(self, settings: RegistrySettings, idle_timeout: float) -> None:
        self._dialer = Dialer(settings, idle_timeout)
        self._pools: dict[Origin, Pool] = {}

    def pool(self, origin: Origin) -> "Pool":
        if origin not in self._pools:
            self._pools[origin] = Pool(self._dialer, origin)
        return self._pools[origin]

    async def send(self, request: Request, authorization: str = "") -> Response:
        """Returns once the head of the response is in. The caller closes the response."""
        pool, head = self.pool(request.url.origin), _head(request, authorization)
        body = request.body.chunks if isinstance(request.body, Stream) else request.body or b""
        for last_try in (False, True):
            connection = await pool.take()
            try:
                await connection.ask(head, body, has_body=request.method != "HEAD")
                break
            except BaseException as error:
                pool.give_back(connection)
                # A server may close a kept connection just as it is used again.
                stale = connection.requests > 1 and not connection.answer.received
                if last_try or not (
                    isinstance(error, CutError) and stale and isinstance(body, bytes)
                ):
                    raise
        return Response(request.url, connection, pool.give_back)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


class Pool:
    """The connections to one origin. A request takes whichever is ready first, kept or new."""

    def __init__(self, dialer: Dialer, origin: Origin) -> None:
        self._dialer = dialer
        self._origin = origin
        self._open: set[Connection] = set()
        self._idle: list[tuple[Connection, float]] = []
        self._waiting: deque[asyncio.Future[Connection]] = deque()
        self._dialing = 0

    def grow_to(self, size: int) -> None:
        for _ in range(size - len(self._open) - self._dialing):
            self._dialing += 1
            spawn(self._dial())

    async def take(self) -> Connection:
        while self._idle:
            connection, since = self._idle.pop()
            if connection.is_reusable and time.monotonic() - since < KEEP_SECONDS:
                return connection
            self._discard(connection)
        turn: asyncio.Future[Connection] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self.grow_to(len(self._open) + len(self._waiting))
        return await turn

    def give_back(self, connection: Connection) -> None:
        if not connection.is_reusable:
            self._discard(connection)
        elif turn := self._next_in_line():
            turn.set_result(connection)
        else:
            self._idle.append((connection, time.monotonic()))

    def close(self) -> None:
        for connection in list(self._open):
            self._discard(connection)

    async def _dial(self) -> None:
        try:
            connection = await self._dialer.dial(self._origin)
        except ToolError as error:
            if len(self._waiting) >= self._dialing and (turn := self._next_in_line()):
                turn.set_exception(error)
            return
        finally:
            self._dialing -= 1
        self._open.add(connection)
        if turn := self._next_in_line():  # even if it is already cut: that is then its failure
            turn.set_result(connection)
        else:
            self.give_back(connection)

    def _next_in_line(self) -> asyncio.Future[Connection] | None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).cancelled():
                return turn
        return None

    def _discard(self, connection: Connection) -> None:
        self._open.discard(connection)
        connection.close()


def _head(request: Request, authorization: str) -> bytes:
    url, body = request.url, request.body
    proxy = proxy_for(url.origin) if url.origin.scheme == "http" else None
    lines = [
        f"{request.method} {url.whole if proxy else url.target} HTTP/1.1\r\n",
        f"Host: {url.origin.authority}\r\n{_ALWAYS}{proxy.header if proxy else ''}",
        *(f"{name}: {value}\r\n" for name, value in request.headers.items()),
    ]
    if authorization:
        lines.append(f"Authorization: {authorization}\r\n")
    if request.method not in ("GET", "HEAD"):
        size = body.size if isinstance(body, Stream) else len(body or b"")
        lines.append(f"Content-Length: {size}\r\n")
    return "".join([*lines, "\r\n"]).encode()
