"""Reads paginated lists. A page that fails is an error, and never taken as the end."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

from tool.errors import ContentError, StoreError
from tool.http.client import Client
from tool.http.messages import Request, Response
from tool.http.urls import Url
from tool.oci.manifest import parse_object

PAGE_SIZE = 1000
MAX_PAGES = 10_000
MAX_PAGE_SIZE = 32 * 2**20
MAX_ENTRIES = 1_000_000
NO_SUCH_API = {400, 404, 405, 406, 501}
_LINK = re.compile(r'<([^<>]*)>[^<]*?\brel\s*=\s*"?next\b', re.IGNORECASE)


async def read_list(
    client: Client, request: Request, key: str, sized: bool = True, authorization: str = ""
) -> list[Any]:
    """Every entry. Raises NotFoundError only if the first page is not there."""

    async def get(url: Url) -> Response:
        page = request._replace(url=url)
        if authorization and url.origin == request.url.origin:
            return await client.send_as(page, authorization, MAX_PAGE_SIZE)
        return await client.send(page, MAX_PAGE_SIZE)

    first = sized_page(request).url if sized else request.url
    try:
        response = await get(first)
    except StoreError as error:
        if not sized or error.status != 400:  # a registry with a smaller page limit answers 400
            raise
        response = await get(request.url)
    page, following = read_page(response, key)
    entries, seen = list(page), {response.url}
    # The Link header is optional, so a full page without one may not be the last.
    while following or (sized and len(page) == PAGE_SIZE):
        url = following or first.with_query(urlencode({"last": page[-1]}))
        if url in seen or len(seen) >= MAX_PAGES or len(entries) > MAX_ENTRIES:
            limits = f"{MAX_PAGES:,} pages or {MAX_ENTRIES:,} entries"
            raise client.with_context(
                StoreError(f"It goes round in a circle, or past {limits}."), request
            )
        seen.add(url)
        linked = bool(following)
        with later_page(len(seen)):
            page, following = read_page(await get(url), key)
            if not (linked or set(names_in(page)).isdisjoint(names_in(entries))):
                # It ignores `last`, so ask for the whole list at once.
                return entries + await read_list(client, request, key, False, authorization)
        entries += page
    return entries


@contextmanager
def later_page(number: int) -> Iterator[None]:
    """Keeps an error on a later page from being taken for "there is no such list"."""
    try:
        yield
    except StoreError as error:
        if number == 1:
            raise
        raise StoreError(f"Page {number} failed. {error}") from None


def names_in(entries: list[Any]) -> list[str]:
    return list(dict.fromkeys(map(str, entries)))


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
