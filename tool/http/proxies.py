"""The proxy, if any, that HTTPS_PROXY, HTTP_PROXY and NO_PROXY give for an origin."""

import os
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from tool.errors import ConfigError, StoreError
from tool.http.credentials import Credentials
from tool.http.urls import Origin, Url


class Proxy(NamedTuple):
    origin: Origin
    credentials: Credentials

    @property
    def header(self) -> str:
        return f"Proxy-Authorization: {self.credentials.basic}\r\n" if self.credentials else ""


@cache
def proxy_for(origin: Origin) -> Proxy | None:
    variable = f"{origin.scheme}_proxy"
    text = os.environ.get(variable) or os.environ.get(variable.upper())
    if not text:
        return None
    from urllib.request import proxy_bypass  # slow to load, and seldom needed

    if proxy_bypass(origin.address):
        return None
    text = text if "://" in text else f"http://{text}"
    try:
        url, parts = Url.parse(text), urlsplit(text.strip())
    except StoreError:
        raise ConfigError(f"{variable.upper()} must be like http://proxy.example:3128.") from None
    return Proxy(
        url.origin, Credentials(unquote(parts.username or ""), unquote(parts.password or ""))
    )
