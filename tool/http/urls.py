"""Addresses. Their queries may be signed, so they are kept byte for byte and never shown."""

import string
from typing import NamedTuple, Self
from urllib.parse import quote, urljoin, urlsplit

from tool.errors import StoreError

_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        """As in a URL or a Host header."""
        return self.address.removesuffix(f":{_PORTS[self.scheme]}")


class Url(NamedTuple):
    origin: Origin
    target: str  # the path and the query

    @classmethod
    def parse(cls, text: str, base: "Url | None" = None) -> Self:
        try:
            parts = urlsplit(urljoin(base.whole, text.strip()) if base else text.strip())
            host = parts.hostname or ""
            origin = Origin(parts.scheme, host, parts.port or _PORTS[parts.scheme])
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            if text and origin.scheme in _PORTS and host and quote(host, safe=":") == host:
                return cls(origin, quote(target, safe=string.punctuation, errors="replace"))
        except (ValueError, KeyError):
            pass
        raise StoreError("The registry points to an address that is not legal.")

    @property
    def whole(self) -> str:
        return f"{self.origin.scheme}://{self.origin.authority}{self.target}"

    def with_query(self, query: str) -> "Url":
        """Appends to the query that is there."""
        joint = "&" if "?" in self.target else "?"
        return Url(self.origin, f"{self.target}{joint}{query}") if query else self

    def __repr__(self) -> str:
        return self.whole.partition("?")[0]
