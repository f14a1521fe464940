"""Reads paginated lists. A page that fails is an error, and never taken as the end."""

import re
from typing import Any

from tool.errors import ContentError, StoreError
from tool.http.client import Client
from tool.http.messages import Request, Response
from tool.http.urls import Url
from tool.oci.manifest import parse_object

PAGE_SIZE = 1000
MAX_PAGES = 10_000
MAX_PAGE_SIZE = 32 * 2**20
MAX_ENTRIES = 1_000_000
_LINK = re.compile(r'<([^<>]*)>[^<]*?\brel\s*=\s*"?next\b', re.IGNORECASE)


async def read_list(client: Client, request: Request, key: str, sized: bool = True) -> list[Any]:
    """Every entry. Raises NotFoundError only if the first page is not there."""
    response = await _first_page(client, request, sized)
    entries, following = read_page(response, key)
    seen = {response.url}
    while following:
        if following in seen or len(seen) >= MAX_PAGES or len(entries) > MAX_ENTRIES:
            limits = f"{MAX_PAGES:,} pages or {MAX_ENTRIES:,} entries"
            raise client.with_context(
                StoreError(f"It goes round in a circle, or past {limits}."), request
            )
        seen.add(following)
        try:
            response = await client.send(request._replace(url=following), MAX_PAGE_SIZE)
        except StoreError as error:
            raise StoreError(f"Page {len(seen)} failed. {error}") from None
        more, following = read_page(response, key)
        entries += more
    return entries


def read_page(response: Response, key: str) -> tuple[list[Any], Url | None]:
    """A page's entries, and the address of the next page."""
    fields = parse_object(response.body, f"The list of {key} from {response.url.host}")
    entries = fields.get(key)
    if not isinstance(entries, list | None) or "errors" in fields:
        raise ContentError(f"{response.url.host} answered with no list of {key}.")
    link = _LINK.search(response.header("Link"))
    return entries or [], response.link(link[1]) if link else None


def sized_page(request: Request) -> Request:
    return request.with_query(f"n={PAGE_SIZE}")


async def _first_page(client: Client, request: Request, sized: bool) -> Response:
    if sized:
        try:
            return await client.send(sized_page(request), MAX_PAGE_SIZE)
        except StoreError as error:
            if error.status != 400:  # a registry with a smaller page limit answers 400
                raise
    return await client.send(request, MAX_PAGE_SIZE)
