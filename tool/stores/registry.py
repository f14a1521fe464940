"""A store that speaks the OCI distribution API."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial

from tool.errors import (
    ContentError,
    DeniedError,
    NotFoundError,
    StoreError,
    ToolError,
    is_refusal,
)
from tool.http.client import Client
from tool.http.messages import Request, Scopes
from tool.oci.manifest import MANIFEST_TYPES, MAX_MANIFEST_SIZE, Descriptor, Manifest, short
from tool.oci.reference import DOCKER_HUB, is_digest
from tool.protocol.spec import RegistrySettings
from tool.stores import ranges
from tool.stores.base import OnSend, Repository, Store, TagRead, Upload
from tool.stores.catalog import Catalog
from tool.stores.manifest_heads import ManifestHeads, content_type
from tool.stores.pages import MAX_PAGE_SIZE, PAGE_SIZE, names_in, read_list, read_page, sized_page
from tool.stores.products import Product, product_of
from tool.stores.referrers_api import ReferrersApi
from tool.stores.sign_in import check_sign_in
from tool.stores.uploads import RegistryUpload
from tool.tasks import spawn, wait_shared

SAME_NETWORK_SECONDS = 0.01
_ACCEPT = {"Accept": ", ".join(MANIFEST_TYPES)}


class RegistryStore(Store):
    def __init__(self, client: Client, settings: RegistrySettings) -> None:
        user = settings.username or settings.helper
        super().__init__(client.host, f"{user}@{client.host}", client.retries)
        self.client = client
        self.chunk_size = settings.chunk_size or 0
        self.unmountable: set[str] = set()  # repositories that we may not mount from
        self.referrers_api = ReferrersApi()
        self.head_checks: dict[str, asyncio.Task[bool]] = {}  # by namespace: each may be a proxy
        self._catalog = Catalog(client)

    def _open(self, name: str) -> Repository:
        return RegistryRepository(self, name)

    @property
    def is_near(self) -> bool:
        return self.client.limits.limiter.latency < SAME_NETWORK_SECONDS

    def expect_requests(self, requests: int) -> None:
        self.client.expect_requests(requests)

    async def check(self) -> str:
        return await check_sign_in(self.client)

    async def catalog(self, prefix: str = "") -> list[str]:
        return await self._catalog.names(prefix.partition("/")[0])

    async def close(self) -> None:
        await self.client.close()


class RegistryRepository(Repository):
    def __init__(self, registry: RegistryStore, name: str) -> None:
        super().__init__(registry, name)
        self._registry = registry
        self._client = registry.client
        self._path = self._full_name(name)
        self._scopes: Scopes = (f"repository:{self._path}:pull",)
        self._namespace = self._path.partition("/")[0]
        self._may_push = self._assumed_absent = False
        self._heads = ManifestHeads(self._client, partial(self._manifest_request, "HEAD"))

    def expect_reads(self) -> None:
        self._client.tokens.expect(self._scopes)

    def expect_writes(self, mount_from: str = "") -> None:
        if mount_from or not self._may_push:
            scopes = self._push_scopes(mount_from or self.name)
            self._client.tokens.prefetch(scopes)
            self._scopes, self._may_push = scopes[:1], True

    async def assume_absent(self) -> bool:
        with suppress(ToolError):
            if self._client.authenticator.credentials:
                self._assumed_absent = self._path not in await self.store.catalog(self._path)
        return self._assumed_absent

    async def _list_tags(self) -> list[str]:
        return names_in(await read_list(self._client, await self._tags_request(), "tags"))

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
        return None if following or len(tags) == PAGE_SIZE else frozenset(names_in(tags)), sent[-1]

    async def read_tag(self, reference: str) -> TagRead:
        sent = [time.monotonic()]
        found = await self.head_manifest(reference, on_send=sent.append)
        return TagRead(found.digest if found else "", sent[-1])

    async def head_manifest(
        self, reference: str, *, trust_not_found: bool = False, on_send: OnSend | None = None
    ) -> Descriptor | None:
        try:
            if found := await self._heads.head(reference, on_send):
                return found
        except NotFoundError:
            if trust_not_found:
                return None
        return await self._describe(reference)

    async def probe_tag(self, tag: str, digest: str) -> Descriptor | None:
        """Takes HEAD's 404 as the answer where HEAD is known to work, as GETs may be counted."""
        checks = self._registry.head_checks
        if self._namespace not in checks:
            checks[self._namespace] = spawn(self._heads.are_reliable(digest))
        are_reliable = checks[self._namespace]
        try:
            return await self._heads.head(tag) or await self._describe(tag)
        except NotFoundError:
            return None if await wait_shared(are_reliable) else await self._describe(tag)

    async def _describe(self, reference: str) -> Descriptor | None:
        """Some registries support only GET, and only a GET's error has a body."""
        manifest = await self.find_manifest(reference)
        return self.remember_manifest(manifest) if manifest else None

    async def get_manifest(self, reference: str) -> Manifest:
        request = await self._manifest_request("GET", reference)
        response = await self._client.send(request, MAX_MANIFEST_SIZE)
        claimed = reference if is_digest(reference) else response.header("Docker-Content-Digest")
        try:
            return Manifest(response.body, content_type(response), claimed * is_digest(claimed))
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
        ask = partial(self._list_referrers, digest, urgent=True)
        return await self._registry.referrers_api.exists(self._namespace, ask)

    async def referrers(self, digest: str) -> list[Descriptor]:
        if not await self.supports_referrers(digest):
            return []
        ask = partial(self._list_referrers, digest, urgent=False)
        return await self._registry.referrers_api.referrers(self._namespace, ask)

    async def blob_exists(self, blob: Descriptor) -> bool:
        purpose = f"look for the blob {short(blob.digest)} in {self.name}"
        try:
            request = await self._request("HEAD", f"blobs/{blob.digest}", purpose)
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
                upload = await self._post(blob, query, self._push_scopes(mount_from))
                if upload or await self._keeps_mounted(blob):
                    return upload
            except StoreError as error:
                if not (is_refusal(error) or error.status == 500):
                    raise
                if not isinstance(error, NotFoundError):
                    self._registry.unmountable.add(mount_from)
        return await self._post(blob, "", self._push_scopes(self.name))

    async def _keeps_mounted(self, blob: Descriptor) -> bool:
        """Harbor mounts a blob that it has marked for deletion. Only a HEAD lifts the mark."""
        return await product_of(self._client) is not Product.HARBOR or await self.blob_exists(blob)

    async def _post(self, blob: Descriptor, query: str, scopes: Scopes) -> Upload | None:
        purpose = f"send the blob {short(blob.digest)} to {self.name}"
        request = await self._request("POST", f"blobs/uploads/{query}", purpose)
        request = request._replace(scopes=scopes, urgent=not blob.is_small)
        self._client.tokens.expect(scopes)
        response = await self._client.send(request)
        if query and response.status == 201:
            return None
        return RegistryUpload(self._client, request, response, blob, self._registry.chunk_size)

    async def _list_referrers(self, digest: str, urgent: bool) -> list[Descriptor]:
        request = await self._request("GET", f"referrers/{digest}", f"list what refers to {digest}")
        request = request._replace(urgent=urgent)
        return Descriptor.parse_all(await read_list(self._client, request, "manifests", False))

    async def _request(self, method: str, path: str, purpose: str) -> Request:
        if self._assumed_absent:
            raise NotFoundError(f"{self.location} does not exist yet.", 404, "NAME_UNKNOWN")
        if method not in ("GET", "HEAD"):
            self.expect_writes()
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
