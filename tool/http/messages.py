"""Requests and responses."""

import re
from collections.abc import AsyncIterator, Callable, Mapping
from functools import cache
from typing import NamedTuple, Protocol, Self

from tool.errors import ContentError, StoreError
from tool.http.urls import Url

Scopes = tuple[str, ...]

REDIRECTS = {301, 302, 303, 307, 308}
SMALL_REPLY = 2**16


class Stream(NamedTuple):
    """A body that can be sent only once."""

    chunks: AsyncIterator[bytes]
    size: int


class Request(NamedTuple):
    method: str
    url: Url
    purpose: str  # completes "Can't ..."
    scopes: Scopes = ()
    headers: Mapping[str, str] = {}
    body: bytes | Stream | None = None
    urgent: bool = False  # other work waits for it, so the limiter lets it go first
    large: bool = False  # a large body, which gets a connection of its own
    on_send: Callable[[float], None] | None = None  # gets time.monotonic() at each attempt

    def with_query(self, query: str) -> "Request":
        return self._replace(url=self.url.with_query(query))

    def __repr__(self) -> str:
        return f"{self.method} {self.url}"  # the headers and body may hold secrets


class Body(Protocol):
    def __aiter__(self) -> AsyncIterator[bytes]: ...

    async def __anext__(self) -> bytes: ...

    def close(self) -> None: ...


class Response:
    """Holds its connection until it is closed."""

    def __init__(self, url: Url, status: int, head: str, chunks: Body, seconds: float) -> None:
        self.url = url
        self.status = status
        self.chunks = chunks
        self.seconds = seconds  # time to the first byte, less the time to connect
        self.body = b""
        self._head = head

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.chunks.close()

    async def read(self, limit: int = SMALL_REPLY) -> bytes:
        body = bytearray()
        async for chunk in self.chunks:
            body += chunk
            if len(body) > limit:
                raise ContentError(f"The answer is larger than the limit of {limit:,} bytes.")
        self.body = bytes(body)
        return self.body

    def header(self, name: str) -> str:
        return ", ".join(map(str.strip, _header_line(name).findall(self._head)))

    def link(self, target: str) -> Url:
        """Resolves a Location or a Link, never from TLS to plain HTTP."""
        url = self.url.join(target)
        if (self.url.scheme, url.scheme) == ("https", "http"):
            raise StoreError(
                f"The registry points from TLS to plain HTTP at {url.host}. "
                "If it is behind a proxy, set X-Forwarded-Proto there."
            )
        return url


@cache
def _header_line(name: str) -> re.Pattern[str]:
    return re.compile(rf"\n{name}:(.*)", re.IGNORECASE)
