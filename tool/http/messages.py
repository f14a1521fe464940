"""Requests, responses, and the error that a response stands for."""

import json
import re
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple
from urllib.parse import quote

from yarl import URL

from tool.errors import (
    ContentError,
    DeniedError,
    NotFoundError,
    StoreError,
    ThrottledError,
    TransientError,
    printable,
)

Scopes = tuple[str, ...]

MAX_ERROR_SIZE = 64 * 1024
_PASSING_STATUSES = {408, 425, 499, 500, 502, 503, 504, *range(520, 525)}
# A lost upload can be opened anew, and a blob that was just sent may take a moment to show.
_PASSING_CODES = {"BLOB_UPLOAD_UNKNOWN", "BLOB_UPLOAD_INVALID", "MANIFEST_BLOB_UNKNOWN"}


class Stream(NamedTuple):
    """A body that can be sent only once."""

    chunks: AsyncIterator[bytes]
    size: int


@dataclass(repr=False, slots=True)  # URLs and headers may hold secrets
class Request:
    method: str
    url: URL
    purpose: str  # completes "Can't ..."
    scopes: Scopes = ()
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | Stream | None = None


class Response:
    """A response whose body is read on demand."""

    def __init__(
        self, status: int, url: URL, headers: Mapping[str, str], chunks: AsyncIterator[bytes]
    ) -> None:
        self.status = status
        self.url = url
        self.headers = headers
        self.chunks = chunks
        self.body = b""

    def header(self, name: str) -> str:
        """All the values of a header that may come more than once."""
        return ", ".join(text for key, text in self.headers.items() if key.lower() == name.lower())

    async def read(self, limit: int) -> bytes:
        body = bytearray()
        async for chunk in self.chunks:
            body += chunk
            if len(body) > limit:
                raise ContentError(f"The answer is larger than the limit of {limit:,} bytes.")
        self.body = bytes(body)
        return self.body

    def link(self, target: str) -> URL:
        """Resolves a Location or a Link, leaving its query as it is."""
        try:
            url = self.url.join(URL(target.strip().replace(" ", "%20"), encoded=True))
            legal = target and target.isprintable() and url.host and url.port
        except ValueError:
            legal = False
        if not legal or url.scheme not in ("http", "https"):
            raise StoreError("The registry points to an address that is not legal.")
        if self.url.scheme == "https" and url.scheme == "http":
            raise StoreError(
                f"The registry points from TLS to plain HTTP at {url.host}. "
                "If it is behind a proxy, set X-Forwarded-Proto there."
            )
        return url.with_user(None) if url.raw_user or url.raw_password else url

    async def error(self, secrets: Iterable[str], verbatim: bool = True) -> StoreError:
        """The failure that this response reports, in the server's words less any secret."""
        try:
            code, words = _explain(await self.read(MAX_ERROR_SIZE))
        except (ContentError, TransientError):
            code = words = ""
        words = _masked(words, secrets)
        message = f"HTTP {self.status}" + (
            f", {printable(words, 600)}" if words and verbatim else ""
        )
        wait = _retry_after(self.headers.get("Retry-After", ""))
        if self.status == 429 or (self.status == 503 and wait is not None):
            return ThrottledError(message, self.status, wait)
        return _kind(self.status, code)(message, self.status, code)


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def with_query(url: URL, query: str) -> URL:
    """Appends to a URL's query, and leaves what is there byte for byte."""
    if not query:
        return url
    return URL(
        f"{url.with_fragment(None)}{'&' if url.raw_query_string else '?'}{query}", encoded=True
    )


def _kind(status: int, code: str) -> type[StoreError]:
    if status in _PASSING_STATUSES or code in _PASSING_CODES:
        return TransientError
    return {401: DeniedError, 403: DeniedError, 404: NotFoundError}.get(status, StoreError)


def _explain(body: bytes) -> tuple[str, str]:
    """The last error's code, and the words of all."""
    text = body.decode(errors="replace")
    try:
        errors = json.loads(text)["errors"]
        parts = [(error.get("code"), error.get("message"), error.get("detail")) for error in errors]
        said = (": ".join(str(word) for word in part if word) for part in parts)
        return str(parts[-1][0]), "; ".join(dict.fromkeys(said))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        return "", title[1] if title else text


def _masked(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        for form in {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, safe="")}:
            # A password such as "no" is masked as a word: "***t found" would give it away.
            edge = r"\b" if len(form) < 6 and form.isalnum() else ""
            text = re.sub(edge + re.escape(form) + edge, "***", text)
    return re.sub(r"(://[^\s?]{1,500})\?\S+", r"\1", text)  # signed URLs


def _retry_after(value: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value.strip()):
        return float(value)
    try:
        date = parsedate_tz(value)
        return max(0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None
