"""Requests and responses."""

from collections.abc import AsyncIterator, Callable, Mapping
from typing import NamedTuple, Self

from tool.errors import ContentError, StoreError
from tool.http.connection import Connection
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

    def __repr__(self) -> str:
        return f"{self.method} {self.url!r}"  # a body may hold a secret


class Response:
    """Holds its connection until it is closed. Iterating over it gives its body."""

    def __init__(
        self, url: Url, connection: Connection, give_back: Callable[[Connection], None]
    ) -> None:
        self.url = url
        self.status = connection.answer.status
        self.body = b""
        self._headers = connection.answer.headers
        self._connection = connection
        self._give_back = give_back

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._give_back(self._connection)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if chunk := await self._connection.read():
            return chunk
        raise StopAsyncIteration

    async def read(self, limit: int = SMALL_REPLY) -> bytes:
        body = bytearray()
        while chunk := await self._connection.read():
            body += chunk
            if len(body) > limit:
                raise ContentError(f"The answer is larger than the limit of {limit:,} bytes.")
        self.body = bytes(body)
        return self.body

    def header(self, name: str) -> str:
        return self._headers.get(name.lower(), "")

    def link(self, target: str) -> Url:
        """Resolves a Location or a Link."""
        url = Url.parse(target, base=self.url)
        if (self.url.origin.scheme, url.origin.scheme) == ("https", "http"):
            raise StoreError(
                f"The registry points from TLS to plain HTTP at {url.origin.host}. "
                "If it is behind a proxy, set X-Forwarded-Proto there."
            )
        return url
