"""Calls the API, and waits while the portal is away."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import requests

PASSING_STATUSES = (429, 500, 502, 503, 504)
MAX_PAUSE = 5  # seconds
FLAGS = {  # by the API's name for each
    **{"source_region": "--from", "dst_region": "--to", "tags": "--tag", "plan": "--plan"},
    **{
        "from_run": "--promote",
        "in_order": "--in-order",
        "timeout": "--timeout",
        "taskid": "--key",
    },
    **dict.fromkeys(["source_product", "source_version"], "--release PRODUCT/VERSION"),
    **dict.fromkeys(["dst_product", "dst_version", "dst_path"], "--as"),
}


class ShipError(Exception):
    pass


class Client:
    """Every call is repeated until it is answered, so each must be safe to repeat."""

    def __init__(self, url: str, token: str, patience: float, warn: Callable[[str], None]) -> None:
        self.url, token = url.strip().rstrip("/"), token.strip()
        if not _is_address(self.url):
            raise ShipError("Set TRANSSHIP_URL to an address like https://transship.example.com.")
        if not (token and token.isascii() and token.isprintable()):
            raise ShipError("Set TRANSSHIP_TOKEN to an API token.")
        self._token, self._patience, self._warn = token, patience, warn

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        give_up_at, pause, said = time.monotonic() + self._patience, 0.25, ""
        while True:
            try:
                reply = self._send(path, body)
                if reply.status_code not in PASSING_STATUSES:
                    return _content(reply)
                trouble = _refusal(reply)
            except requests.exceptions.SSLError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise ShipError(
                        f"The certificate of {self.url} is not trusted. "
                        "Set REQUESTS_CA_BUNDLE to the file of its authority."
                    ) from None
                trouble = f"No TLS connection to {self.url} can be made."
            except requests.RequestException:
                trouble = f"{self.url} does not answer."
            if time.monotonic() >= give_up_at:
                raise ShipError(f"{trouble} Gave up after {self._patience:g} s.")
            if trouble != said:
                self._warn(f"{trouble} Trying again for up to {self._patience:g} s.")
            time.sleep(pause)
            pause, said = min(pause * 2, MAX_PAUSE), trouble

    def _send(self, path: str, body: dict[str, Any] | None) -> requests.Response:
        method, url = "POST" if body else "GET", f"{self.url}/api/v1/{path}"
        return requests.request(
            method, url, json=body, auth=self._sign, timeout=(10, 60), allow_redirects=False
        )

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As `auth`, because an entry in .netrc would replace a plain header."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and "@" not in url
    except ValueError:
        return False


def _content(reply: requests.Response) -> Any:
    if reply.status_code in (200, 202) and "json" in reply.headers.get("Content-Type", ""):
        return reply.json()
    raise ShipError(_refusal(reply))


def _refusal(reply: requests.Response) -> str:
    if reply.status_code == 401:
        return "The portal does not accept TRANSSHIP_TOKEN."
    if reply.is_redirect:
        return f"TRANSSHIP_URL leads on to {reply.headers['Location']}. Set the portal's own."
    try:
        detail = reply.json()["detail"]
    except (ValueError, KeyError, TypeError):
        return f"{reply.url} answers with HTTP {reply.status_code}, and not as Transship's API."
    if isinstance(detail, str):
        return detail
    return "\n".join(f"{_flag(each['loc'][-1])}{each['msg']}" for each in detail)


def _flag(field: object) -> str:
    flag = FLAGS.get(str(field))
    return f"{flag}: " if flag else ""
