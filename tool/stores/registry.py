"""A store that speaks the OCI distribution API."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from tool.errors import (
    ContentError,
    DeniedError,
    GaveUpError,
    NotFoundError,
    SignInError,
    StoreError,
    TransientError,
)
from tool.http.client import Client
from tool.http.messages import Request, Response, Scopes
from tool.oci.manifest import MANIFEST_TYPES, MAX_MANIFEST_SIZE, Descriptor, Manifest, short
from tool.oci.reference import DOCKER_HUB, is_digest, is_tag
from tool.protocol.spec import RegistrySettings
from tool.stores import ranges
from tool.stores.base import OnSend, Repository, Store, TagRead, Upload
from tool.stores.pages import MAX_PAGE_SIZE, PAGE_SIZE, read_list, read_page, sized_page
from tool.stores.uploads import RegistryUpload
from tool.tasks import Once

_ACCEPT = {"Accept": ", ".join(MANIFEST_TYPES)}
_NO_SUCH_API = {400, 404, 405, 406, 501}


class RegistryStore(Store):
    def __init__(self, client: Client, settings: RegistrySettings) -> None:
        user = settings.username or settings.helper
        super().__init__(client.host, f"{user}@{client.host}", client.retries)
        self.client = client
        self.chunk_size = settings.chunk_size or 0
        self.unmountable: set[str] = set()  # repositories that we may not mount from
        self.has_referrers_api: bool | None = None
        self.asking_for_referrers = asyncio.Lock()
        self._catalog = Once[None, list[str]](lambda _: self._list_repositories())

    def _open(self, name: str) -> Repository:
        return RegistryRepository(self, name)

    def expect_requests(self, requests: int) -> None:
        self.client.expect_requests(requests)

    async def check(self) -> None:
        await self.client.check()

    async def catalog(self) -> list[str]:
        return await self._catalog(None)

    async def close(self) -> None:
        await self.client.close()

    async def _list_repositories(self) -> list[str]:
        advice = "Name the repositories instead of a prefix."
        if self.host == DOCKER_HUB:
            raise NotFoundError(f"Docker Hub has no catalog. {advice}")
        url = await self.client.url("_catalog")
        request = Request("GET", url, "list the repositories", ("registry:catalog:*",))
        try:
            return _names(await read_list(self.client, request, "repositories"))
        except StoreError as error:
            if isinstance(error, SignInError) or error.status not in {*_NO_SUCH_API, 401, 403}:
                raise
            raise NotFoundError(
                f"{error.sentence} It has no catalog, or this user may not read it. {advice}"
            ) from None


class RegistryRepository(Repository):
    def __init__(self, registry: RegistryStore, name: str) -> None:
        super().__init__(registry, name)
        self._registry = registry
        self._client = registry.client
        self._path = self._full_name(name)
        self._scopes: Scopes = (f"repository:{self._path}:pull",)

    def expect(self, push: bool = False, mount_from: Repository | None = None) -> None:
        if push:
            near = mount_from and mount_from.store is self.store
            self._scopes = self._push_scopes(mount_from.name if mount_from and near else self.name)
        self._client.tokens.expect(self._scopes)

    async def _list_tags(self) -> list[str]:
        tags = _names(await read_list(self._client, await self._tags_request(), "tags"))
        if illegal := [tag for tag in tags if not is_tag(tag)]:
            raise ContentError(f"{self.location} lists an illegal tag: {illegal[0][:200]!r}.")
        return tags

    async def _list_one_page(self) -> tuple[frozenset[str] | None, float]:
        sent = [time.monotonic()]
        request = sized_page(await self._tags_request())._replace(urgent=True, on_send=sent.append)
        try:
            response = await self._client.send_once(request, MAX_PAGE_SIZE)
        except NotFoundError as error:
            if error.code != "NAME_UNKNOWN":
                raise
            return frozenset(), sent[-1]
        tags, following = read_page(response, "tags")
        return None if following or len(tags) == PAGE_SIZE else frozenset(_names(tags)), sent[-1]

    async def read_tag(self, reference: str) -> TagRead:
        sent = [time.monotonic()]
        found = await self.head_manifest(reference, on_send=sent.append)
        return TagRead(found.digest if found else "", sent[-1])

    async def head_manifest(
        self, reference: str, *, trust_not_found: bool = False, on_send: OnSend | None = None
    ) -> Descriptor | None:
        try:
            request = await self._manifest_request("HEAD", reference)
            response = await self._client.send(request._replace(on_send=on_send))
            if is_digest(digest := response.header("Docker-Content-Digest")):
                return Descriptor(digest, 0, _content_type(response), {})
        except StoreError as error:
            if not _is_refusal(error):
                raise
            if trust_not_found and isinstance(error, NotFoundError):
                return None
        try:  # some registries support only GET, and only a GET's error has a body
            return self.remember_manifest(await self.get_manifest(reference))
        except NotFoundError:
            return None

    async def get_manifest(self, reference: str) -> Manifest:
        request = await self._manifest_request("GET", reference)
        response = await self._client.send(request, MAX_MANIFEST_SIZE)
        claimed = reference if is_digest(reference) else response.header("Docker-Content-Digest")
        try:
            return Manifest(response.body, _content_type(response), claimed * is_digest(claimed))
        except ContentError as error:
            raise self._client.with_context(error, request) from None

    async def put_manifest(
        self, manifest: Manifest, reference: str = "", on_send: OnSend | None = None
    ) -> bool:
        reference = reference or manifest.digest
        request = await self._request(
            "PUT", f"manifests/{reference}", f"write {self._at(reference)}"
        )
        headers = {"Content-Type": manifest.media_type}
        # Urgent, so that the read which allowed a tag's write is still fresh when it goes out.
        request = request._replace(on_send=on_send, urgent=bool(on_send))
        response = await self._client.send(request._replace(headers=headers, body=manifest.raw))
        stored = response.header("Docker-Content-Digest")
        if is_digest(stored) and stored[:7] == manifest.digest[:7] and stored != manifest.digest:
            raise ContentError(
                f"{self.location} changed the manifest {manifest.digest} to {stored}."
            )
        return bool(response.header("OCI-Subject"))

    async def supports_referrers(self, digest: str) -> bool:
        if self._registry.has_referrers_api is None:
            async with self._registry.asking_for_referrers:
                if self._registry.has_referrers_api is None:
                    await self._ask_for_referrers(digest)
        return bool(self._registry.has_referrers_api)

    async def referrers(self, digest: str) -> list[Descriptor]:
        return (
            await self._ask_for_referrers(digest) if await self.supports_referrers(digest) else []
        )

    async def blob_exists(self, blob: Descriptor) -> bool:
        purpose = f"look for the blob {short(blob.digest)} in {self.name}"
        request = await self._request("HEAD", f"blobs/{blob.digest}", purpose)
        try:
            await self._client.send(request._replace(urgent=not blob.is_small))
        except (NotFoundError, DeniedError):  # if writing is denied too, the upload reports it
            return False
        return True

    async def read_blob(self, blob: Descriptor, offset: int) -> AsyncGenerator[bytes]:
        purpose = f"read the blob {blob.digest} of {self.name}"
        request = await self._request("GET", f"blobs/{blob.digest}", purpose)
        request = request._replace(large=not blob.is_small)
        async with aclosing(ranges.read_blob(self._client, request, offset, blob.size)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def start_upload(self, blob: Descriptor, mount_from: str) -> Upload | None:
        if mount_from not in self._registry.unmountable:
            query = f"?mount={blob.digest}&from={self._full_name(mount_from)}"
            try:
                return await self._post(blob, query, self._push_scopes(mount_from))
            except StoreError as error:
                if not (_is_refusal(error) or error.status == 500):
                    raise
                if not isinstance(error, NotFoundError):
                    self._registry.unmountable.add(mount_from)
        return await self._post(blob, "", self._push_scopes(self.name))

    async def _post(self, blob: Descriptor, query: str, scopes: Scopes) -> Upload | None:
        purpose = f"send the blob {short(blob.digest)} to {self.name}"
        request = await self._request("POST", f"blobs/uploads/{query}", purpose)
        request = request._replace(scopes=scopes, urgent=not blob.is_small)
        self._client.tokens.expect(scopes)
        response = await self._client.send(request)
        if query and response.status == 201:
            return None
        return RegistryUpload(self._client, request, response, blob, self._registry.chunk_size)

    async def _ask_for_referrers(self, digest: str) -> list[Descriptor]:
        request = await self._request("GET", f"referrers/{digest}", f"list what refers to {digest}")
        request = request._replace(urgent=self._registry.has_referrers_api is None)
        try:
            entries = await read_list(self._client, request, "manifests", sized=False)
        except StoreError as error:
            if error.status not in _NO_SUCH_API:
                raise
            # These codes mean that the subject is unknown, not that the API is missing.
            known = error.code in ("MANIFEST_UNKNOWN", "NAME_UNKNOWN")
            self._registry.has_referrers_api = self._registry.has_referrers_api or known
            return []
        self._registry.has_referrers_api = True
        return Descriptor.parse_all(entries)

    async def _request(self, method: str, path: str, purpose: str) -> Request:
        return Request(
            method, await self._client.url(f"{self._path}/{path}"), purpose, self._scopes
        )

    async def _tags_request(self) -> Request:
        return await self._request("GET", "tags/list", f"list the tags of {self.name}")

    async def _manifest_request(self, method: str, reference: str) -> Request:
        request = await self._request(
            method, f"manifests/{reference}", f"read {self._at(reference)}"
        )
        return request._replace(headers=_ACCEPT)

    def _push_scopes(self, mount_from: str) -> Scopes:
        other = (
            () if mount_from == self.name else (f"repository:{self._full_name(mount_from)}:pull",)
        )
        return f"repository:{self._path}:pull,push", *other

    def _full_name(self, name: str) -> str:
        return f"library/{name}" if self.store.host == DOCKER_HUB and "/" not in name else name

    def _at(self, reference: str) -> str:
        return f"{self.name}{'@' if is_digest(reference) else ':'}{reference}"


def _is_refusal(error: StoreError) -> bool:
    """Whether the registry rejected only this request, so that a different one may work."""
    hopeless = isinstance(error, SignInError | GaveUpError | TransientError)
    return not hopeless and error.status not in (0, 429)


def _content_type(response: Response) -> str:
    return response.header("Content-Type").partition(";")[0].strip()


def _names(entries: list[Any]) -> list[str]:
    return list(dict.fromkeys(map(str, entries)))
