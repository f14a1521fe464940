"""The interface that a registry and a family of OCI layouts share."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from typing import NamedTuple, Protocol

from tool.errors import ToolError
from tool.http.retry import Retries
from tool.oci.manifest import Descriptor, Manifest
from tool.oci.reference import Location
from tool.tasks import Once, wait_shared


class TagRead(NamedTuple):
    """What a tag pointed to, and when that was asked."""

    digest: str  # empty if there was no such tag
    sent_at: float  # time.monotonic() when the request was sent; the answer is no older


class Upload(Protocol):
    """An upload that has been opened, and can be tried once."""

    async def send(self, chunks: AsyncIterator[bytes]) -> None: ...

    async def cancel(self) -> None: ...


class Store(ABC):
    """A set of repositories among which blobs can be shared."""

    def __init__(self, host: str, identity: str, retries: Retries) -> None:
        self.host = host
        self.identity = identity  # what is visible here depends on who asks
        self.retries = retries
        self._repositories: dict[str, Repository] = {}

    def repository(self, name: str) -> "Repository":
        if name not in self._repositories:
            self._repositories[name] = self._open(name)
        return self._repositories[name]

    @abstractmethod
    def _open(self, name: str) -> "Repository": ...

    @abstractmethod
    async def check(self) -> None:
        """Raises unless the store can be reached and takes the credentials."""

    @abstractmethod
    async def catalog(self) -> list[str]:
        """The name of every repository."""

    def expect_requests(self, requests: int) -> None:  # noqa: B027
        """Says that about this many more requests are soon to come at once."""

    async def close(self) -> None:  # noqa: B027
        """Lets go of connections."""


class Repository(ABC):
    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.name = name
        self.location = Location(store.host, name)
        self._cached_tags = Once[None, frozenset[str] | None](lambda _: self._load_cached_tags())
        self.cached_tags_sent_at = float("-inf")  # as TagRead.sent_at
        self._listed: tuple[frozenset[str], float] | None = None  # by `tags`, and when it began
        self._manifests: dict[str, tuple[bytes, str]] = {}  # unparsed, they take far less room
        self._fetch = Once[str, None](self._get_and_remember)

    async def tags(self) -> list[str]:
        """Lists every tag, through all pages."""
        started = time.monotonic()
        tags = await self._list_tags()
        self._listed = frozenset(tags), started
        return tags

    def prefetch_tags(self) -> asyncio.Task[frozenset[str] | None]:
        """Starts to load `cached_tags` in the background."""
        return self._cached_tags.start(None)

    async def cached_tags(self) -> frozenset[str] | None:
        """The tags as first listed in this job, or None if one request could not list them all.

        They only save requests: every caller also works without them.
        """
        return await wait_shared(self.prefetch_tags())

    async def is_known_missing(self, tag: str) -> bool:
        """Whether a glance shows that there is no such tag."""
        tags = await self.cached_tags()
        return tags is not None and tag not in tags

    async def may_have_tags(self) -> bool:
        return await self.cached_tags() != frozenset()

    async def manifest(self, digest: str) -> Manifest:
        """Fetched at most once."""
        if digest not in self._manifests:
            await self._fetch(digest)
        return Manifest(*self._manifests[digest], digest)

    def remember_manifest(self, manifest: Manifest) -> Descriptor:
        self._manifests[manifest.digest] = manifest.raw, manifest.media_type
        return manifest.descriptor()

    async def _get_and_remember(self, digest: str) -> None:
        self.remember_manifest(await self.get_manifest(digest))

    async def _load_cached_tags(self) -> frozenset[str] | None:
        try:
            tags, self.cached_tags_sent_at = self._listed or await self._list_one_page()
        except ToolError:
            return None
        return tags

    def expect(self, push: bool = False, mount_from: "Repository | None" = None) -> None:  # noqa: B027
        """Says how it is about to be used, so that one sign-in can cover it all."""

    @abstractmethod
    async def _list_tags(self) -> list[str]: ...

    @abstractmethod
    async def _list_one_page(self) -> tuple[frozenset[str] | None, float]:
        """The tags, or None if one request does not list them all, and when it was sent."""

    @abstractmethod
    async def read_tag(self, reference: str) -> TagRead:
        """Like `head_manifest`, but gives the digest with the time at which it was asked for."""

    @abstractmethod
    async def head_manifest(self, reference: str) -> Descriptor | None:
        """What a tag or digest points to, without reading the manifest if that can be helped."""

    @abstractmethod
    async def get_manifest(self, reference: str) -> Manifest: ...

    @abstractmethod
    async def put_manifest(self, manifest: Manifest, reference: str = "") -> bool:
        """Stores it under a tag or its digest or, with neither, as a part of something else.

        Tells whether the store itself lists it among the referrers of its subject.
        """

    @abstractmethod
    async def referrers(self, digest: str) -> list[Descriptor]:
        """The referrers that the store itself lists."""

    @abstractmethod
    async def supports_referrers(self, digest: str) -> bool:
        """Whether `referrers` can ever find any. The digest is any that is in the repository."""

    @abstractmethod
    async def blob_exists(self, blob: Descriptor) -> bool: ...

    @abstractmethod
    def read_blob(self, blob: Descriptor, offset: int) -> AsyncGenerator[bytes]:
        """One attempt at the bytes from an offset on, unchecked."""

    @abstractmethod
    async def start_upload(self, blob: Descriptor, mount_from: str) -> Upload | None:
        """An open upload, or None if the blob could be had from that repository of this store."""
