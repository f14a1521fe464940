"""Converts an error response to an exception that quotes the server, with secrets masked."""

import json
import re
import time
from collections.abc import Iterable
from urllib.parse import quote

from tool.errors import (
    ContentError,
    DeniedError,
    NotFoundError,
    StoreError,
    ThrottledError,
    TransientError,
    printable,
)
from tool.http.messages import Response

_TRANSIENT_STATUSES = {408, 425, 499, 500, 502, 503, 504, *range(520, 525)}
# A lost upload can be opened anew, and a blob that was just sent may take a moment to show.
_TRANSIENT_CODES = {"BLOB_UPLOAD_UNKNOWN", "BLOB_UPLOAD_INVALID", "MANIFEST_BLOB_UNKNOWN"}
_KINDS = {401: DeniedError, 403: DeniedError, 404: NotFoundError}


async def error_from_response(
    response: Response, secrets: Iterable[str], verbatim: bool = True
) -> StoreError:
    try:
        code, words = _explain(await response.read())
    except (ContentError, TransientError):
        code = words = ""
    status, message = response.status, f"HTTP {response.status}"
    if verbatim and words.strip():
        message += f", {printable(_masked(words, secrets), 600)}"
    wait = _retry_after(response.header("Retry-After"))
    if status == 429 or (status == 503 and wait is not None):
        return ThrottledError(message, status, wait)
    if status in _TRANSIENT_STATUSES or code in _TRANSIENT_CODES:
        return TransientError(message, status, code)
    error = _KINDS.get(status, StoreError)(message, status, code)
    if isinstance(error, DeniedError):
        error.offers_basic = response.header("WWW-Authenticate").lower().startswith("basic")
    return error


def _explain(body: bytes) -> tuple[str, str]:
    """Returns the last error's code, and the messages of all the errors."""
    if not body:
        return "", ""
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
        # Mask whole words only: "***t found" would reveal the secret "no".
        if len(secret) < 6 and secret.isalnum():
            text = re.sub(rf"\b{secret}\b", "***", text)
            continue
        for form in (secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, safe="")):
            text = text.replace(form, "***")
    return re.sub(r"(://[^\s?]{1,500})\?\S+", r"\1", text)  # signed URLs


def _retry_after(value: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        return float(value)
    if not value:
        return None
    from email.utils import mktime_tz, parsedate_tz  # slow to import, and seldom needed

    try:
        date = parsedate_tz(value)
        return max(0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None
