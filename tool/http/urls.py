"""URLs. Paths and queries are kept byte for byte, because they may be signed."""

import re
import string
from contextlib import suppress
from typing import NamedTuple, Self
from urllib.parse import quote, urljoin, urlsplit

from tool.errors import StoreError
from tool.oci.reference import DOCKER_HUB

ILLEGAL_ADDRESS = "The registry points to an address that is not legal."
_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]")


class Url(NamedTuple):
    """A parsed URL. It is rebuilt from these parts, so libcurl uses the host that we checked."""

    scheme: str
    host: str
    port: int
    target: str  # the path and the query

    @classmethod
    def parse(cls, text: str, base: str = "") -> Self:
        with suppress(ValueError):
            parts = urlsplit(urljoin(base, quote(text.strip(), safe=string.punctuation)))
            name = parts.hostname or ""
            host = f"[{name}]" if ":" in name else name
            if text and text.isprintable() and parts.scheme in _PORTS and _HOST.fullmatch(host):
                target = (parts.path or "/") + (parts.query and f"?{parts.query}")
                return cls(parts.scheme, host, parts.port or _PORTS[parts.scheme], target)
        raise StoreError(ILLEGAL_ADDRESS)

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"

    def join(self, link: str) -> Self:
        return self.parse(link, base=self.origin + self.target)

    def plus(self, text: str) -> "Url":
        return Url(self.scheme, self.host, self.port, self.target + text)

    def with_query(self, query: str) -> "Url":
        return self.plus(query and f"{'&' if '?' in self.target else '?'}{query}")

    def __repr__(self) -> str:
        return self.origin + self.target.partition("?")[0]  # the query may hold a secret


def api_root(host: str, plain_http: bool) -> Url:
    address = "registry-1.docker.io" if host == DOCKER_HUB else host
    return Url.parse(f"{'http' if plain_http else 'https'}://{address}/v2/")
