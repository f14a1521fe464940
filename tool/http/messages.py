"""Requests and responses."""

from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple, Self

from aiohttp import ClientResponse
from yarl import URL

from tool.errors import ContentError, StoreError

Scopes = tuple[str, ...]

REDIRECTS = {301, 302, 303, 307, 308}
SMALL_REPLY = 2**16


class Stream(NamedTuple):
    """A body that can be sent only once."""

    chunks: AsyncIterator[bytes]
    size: int


class Request(NamedTuple):
    method: str
    url: URL
    purpose: str  # completes "Can't ..."
    scopes: Scopes = ()
    headers: Mapping[str, str] = {}
    body: bytes | Stream | None = None
    urgent: bool = False

    def with_query(self, query: str) -> "Request":
        """Appends to the query, and leaves what is there byte for byte: it may be signed."""
        joint = "&" if self.url.raw_query_string else "?"
        url = URL(f"{self.url.with_fragment(None)}{joint}{query}", encoded=True)
        return self._replace(url=url) if query else self

    def __repr__(self) -> str:
        return f"{self.method} {self.url.path}"  # the query, headers and body may hold secrets


class Response:
    """Holds its connection until it is closed."""

    def __init__(self, reply: ClientResponse, chunks: AsyncIterator[bytes], seconds: float) -> None:
        self.url = reply.url
        self.status = reply.status
        self.chunks = chunks
        self.seconds = seconds  # until its head was in
        self.body = b""
        self._reply = reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._reply.release()

    async def read(self, limit: int = SMALL_REPLY) -> bytes:
        body = bytearray()
        async for chunk in self.chunks:
            body += chunk
            if len(body) > limit:
                raise ContentError(f"The answer is larger than the limit of {limit:,} bytes.")
        self.body = bytes(body)
        return self.body

    def header(self, name: str) -> str:
        return ", ".join(self._reply.headers.getall(name, ()))

    def link(self, target: str) -> URL:
        """Resolves a Location or a Link, never from TLS to plain HTTP."""
        url = resolve(self.url, target)
        if (self.url.scheme, url.scheme) == ("https", "http"):
            raise StoreError(
                f"The registry points from TLS to plain HTTP at {url.host}. "
                "If it is behind a proxy, set X-Forwarded-Proto there."
            )
        return url


def resolve(base: URL, target: str) -> URL:
    try:
        url = base.join(URL(target.strip().replace(" ", "%20"), encoded=True))
        if target and target.isprintable() and url.scheme in ("http", "https") and url.port:
            return url.with_user(None) if url.raw_user or url.raw_password else url
    except ValueError:
        pass
    raise StoreError("The registry points to an address that is not legal.")


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)
