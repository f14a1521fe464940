"""Lists a registry's repositories: from its catalog, or through the product's own API."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from tool.errors import ContentError, DeniedError, NotFoundError, SignInError, StoreError
from tool.http.auth import bearer_header
from tool.http.client import Client
from tool.http.messages import Request, Response
from tool.http.urls import Url
from tool.oci.manifest import encode, parse_object
from tool.oci.reference import DOCKER_HUB
from tool.stores.pages import MAX_PAGE_SIZE, MAX_PAGES, NO_SUCH_API, later_page, names_in, read_list
from tool.stores.products import Product, product_of
from tool.tasks import Once, map_bounded

HUB_API = "https://hub.docker.com/"
API_PAGE_SIZE = 100  # the most that Harbor and Docker Hub give
PROJECTS_AT_ONCE = 8
_REFUSED = {*NO_SUCH_API, 401, 403}
_ADVICE = "Name the repositories instead of a prefix."

ReadPage = Callable[[Response, int], tuple[Any, str]]
"""Given a page and its number, returns its entries and the query for the next page, if any."""


class Catalog:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._standard = Once[None, list[str]](lambda _: self._read_standard())
        self._names = Once[str, list[str]](self._read_or_explain)

    async def names(self, namespace: str) -> list[str]:
        """At least the repositories whose first part is `namespace`, or all if it is empty."""
        return await self._names(namespace)

    async def _read_or_explain(self, namespace: str) -> list[str]:
        product = await product_of(self._client)
        if product is Product.DOCKER_HUB and not namespace:
            raise NotFoundError("Docker Hub lists repositories only within a namespace.")
        try:
            return await self._read(product, namespace)
        except StoreError as error:
            if not _is_unavailable(error):
                raise
            raise NotFoundError(
                f"{error.sentence} It has no catalog, or this user may not read it. {_ADVICE}"
            ) from None

    async def _read(self, product: Product, namespace: str) -> list[str]:
        if product is Product.DOCKER_HUB:
            return await self._read_docker_hub(namespace)
        if product is Product.QUAY and namespace:
            return await self._read_quay(namespace)
        try:
            return await self._standard(None)
        except StoreError as error:
            if product is not Product.HARBOR or not _is_unavailable(error):
                raise
        return await self._read_harbor(namespace)

    async def _read_standard(self) -> list[str]:
        client = self._client
        request = Request("GET", await client.url("_catalog"), "list the repositories")
        read = partial(read_list, client, key="repositories")
        try:
            return names_in(await read(request._replace(scopes=("registry:catalog:*",))))
        except StoreError as error:
            if error.status == 400:  # Quay knows no such scope, and its catalog needs none
                return names_in(await read(request))
            # Harbor takes no token here, and asks for the password itself.
            asks_for_password = isinstance(error, DeniedError) and error.offers_basic
            if not (asks_for_password and (basic := await client.authenticator.basic())):
                raise
        return names_in(await read(request, authorization=basic))

    async def _read_harbor(self, project: str) -> list[str]:
        """Only Harbor's administrators may read its catalog. Others list their projects."""
        basic = await self._client.authenticator.basic()

        async def read(path: str) -> list[str]:
            def page(response: Response, number: int) -> tuple[Any, str]:
                entries = _parse(response)
                full = isinstance(entries, list) and len(entries) >= API_PAGE_SIZE
                return entries, f"page={number + 1}" * full

            return await self._pages(f"/api/v2.0/{path}?page_size={API_PAGE_SIZE}", basic, page)

        projects = [project] if project else await read("projects")
        paths = (f"projects/{quote(name, safe='')}/repositories" for name in projects)
        return [name for some in await map_bounded(paths, read, PROJECTS_AT_ONCE) for name in some]

    async def _read_quay(self, namespace: str) -> list[str]:
        """Quay's catalog has the account's own repositories, and its API has the public ones."""

        def page(response: Response, number: int) -> tuple[Any, str]:
            fields = parse_object(response.body, "Quay's list")
            following = quote(str(fields.get("next_page") or ""), safe="")
            return fields.get("repositories"), following and f"next_page={following}"

        own = await self._standard(None) if await self._client.authenticator.basic() else []
        try:
            path = f"/api/v1/repository?public=true&namespace={namespace}"
            public = await self._pages(path, "", page)
        except StoreError as error:
            if not _is_unavailable(error):
                raise
            return await self._standard(None)  # this Quay shows nothing to strangers
        return names_in([*own, *(f"{namespace}/{name}" for name in public)])

    async def _read_docker_hub(self, namespace: str) -> list[str]:
        def page(response: Response, number: int) -> tuple[Any, str]:
            fields = parse_object(response.body, "Docker Hub's list")
            return fields.get("results"), f"page={number + 1}" * bool(fields.get("next"))

        path = f"/v2/namespaces/{namespace}/repositories?page_size={API_PAGE_SIZE}"
        names = await self._pages(path, await self._sign_in_to_docker_hub(), page)
        return [f"{namespace}/{name}" for name in names]

    async def _sign_in_to_docker_hub(self) -> str:
        authenticator = self._client.authenticator
        if not await authenticator.basic():
            return ""
        account = authenticator.credentials
        request = Request(
            "POST",
            await self._api_url("/v2/auth/token"),
            "sign in to list the repositories",
            headers={"Content-Type": "application/json"},
            body=encode({"identifier": account.username, "secret": account.password}),
        )
        response = await self._client.send_as(request, "")
        return bearer_header(parse_object(response.body, "The token's reply"))

    async def _pages(self, path: str, authorization: str, read_page: ReadPage) -> list[str]:
        """The `name` of each entry on each page."""
        first = Request("GET", await self._api_url(path), "list the repositories")
        names: list[str] = []
        query = ""
        for number in range(1, MAX_PAGES + 1):
            with later_page(number):
                request = first.with_query(query)
                response = await self._client.send_as(request, authorization, MAX_PAGE_SIZE)
            entries, query = read_page(response, number)
            try:
                names += [str(entry["name"]) for entry in entries]
            except (TypeError, KeyError):
                raise ContentError(f"{response.url.host} answered with no list of names.") from None
            if not query:
                return names_in(names)
        raise StoreError(f"The list of {self._client.host} goes past {MAX_PAGES:,} pages.")

    async def _api_url(self, path: str) -> Url:
        """Only docker.io's own account goes to Docker's site: a mirror may pass for Docker Hub."""
        host = self._client.host
        return (Url.parse(HUB_API) if host == DOCKER_HUB else await self._client.url("")).join(path)


def _is_unavailable(error: StoreError) -> bool:
    return error.status in _REFUSED and not isinstance(error, SignInError)


def _parse(response: Response) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(response.body) or []
    return None
