"""The interface shared by a registry and a directory of OCI layouts."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

from tool.errors import DeniedError, NotFoundError, ToolError
from tool.http.retry import Retries
from tool.oci.manifest import Descriptor, Manifest
from tool.oci.reference import Location, is_tag
from tool.tasks import Once, spawn, wait_shared

RELIST_SECONDS = 1.0

OnSend = Callable[[float], None]  # takes time.monotonic()


class TagRead(NamedTuple):
    """What a tag pointed to, and when."""

    digest: str  # empty if there was no such tag
    read_at: float  # by time.monotonic()


class Upload(Protocol):
    """An upload that has been opened."""

    async def send(self, chunks: AsyncIterator[bytes]) -> None:
        """Sends the blob, or what follows the offset that `resume` returned."""

    async def resume(self) -> int:
        """After a failure, returns how many bytes the store has kept. With 0, open another."""

    async def cancel(self) -> None: ...


class Store(ABC):
    """A set of repositories among which blobs can be shared."""

    def __init__(self, host: str, identity: str, retries: Retries) -> None:
        self.host = host
        self.identity = identity  # for cache keys: the user and host, or the directory
        self.retries = retries
        self._repositories: dict[str, Repository] = {}

    def repository(self, name: str) -> "Repository":
        if name not in self._repositories:
            self._repositories[name] = self._open(name)
        return self._repositories[name]

    @abstractmethod
    def _open(self, name: str) -> "Repository": ...

    @abstractmethod
    async def check(self) -> str:
        """Raises unless it can be reached and accepts the credentials. Says what it found."""

    @abstractmethod
    async def catalog(self, prefix: str = "") -> list[str]:
        """The name of every repository under the prefix, and maybe of others."""

    @property
    def is_near(self) -> bool:
        """Whether it answers as quickly as a server on the same network."""
        return True

    def expect_requests(self, requests: int) -> None:  # noqa: B027
        """Declares about this many more concurrent requests, so connections can open early."""

    async def close(self) -> None:  # noqa: B027
        """Closes the store's connections."""


class Repository(ABC):
    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.name = name
        self.location = Location(store.host, name)
        self._cached_tags = Once[None, frozenset[str] | None](lambda _: self._load_cached_tags())
        self.cached_tags_read_at = float("-inf")
        # The result of `tags`, and the time at which that listing began.
        self._listed: tuple[frozenset[str], float] | None = None
        self._relisting: asyncio.Task[tuple[frozenset[str] | None, float]] | None = None
        self._relisted_at = 0.0  # infinite while that is under way
        self._manifests: dict[str, tuple[bytes, str]] = {}  # kept unparsed to save memory
        self.illegal_tags: list[str] = []  # what `tags` has passed over
        self.derived: set[str] = set()  # remembered manifests that we made, and the store lacks
        self._all_tags = Once[None, list[str]](lambda _: self.tags())
        self._fetch = Once[str, None](self._get_and_remember)

    async def tags(self) -> list[str]:
        """Lists every legal tag, through all pages."""
        started = time.monotonic()
        listed = await self._list_tags()
        tags = list(filter(is_tag, listed))
        self.illegal_tags = [name for name in listed if not is_tag(name)]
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
        """Whether the cached tag list shows that there is no such tag."""
        tags = await self.cached_tags()
        return tags is not None and tag not in tags

    async def read_tag_again(self, tag: str) -> TagRead:
        """One new listing answers for all the tags that were missing and still are.

        Its age counts from the answer, or no read over a very slow link would ever be fresh.
        """
        if is_tag(tag) and await self.is_known_missing(tag):
            if not self._relisting or time.monotonic() - self._relisted_at > RELIST_SECONDS:
                self._relisting, self._relisted_at = spawn(self._relist()), float("inf")
            tags, at = await wait_shared(self._relisting)
            if tags is not None and tag not in tags:
                return TagRead("", at)
        return TagRead((await self.read_tag(tag)).digest, time.monotonic())

    async def _relist(self) -> tuple[frozenset[str] | None, float]:
        tags = None
        with suppress(ToolError):
            tags, _ = await self._list_one_page()
        self._relisted_at = time.monotonic()
        return tags, self._relisted_at

    async def may_have_tags(self) -> bool:
        return await self.cached_tags() != frozenset()

    async def manifest(self, digest: str) -> Manifest:
        """Returns a manifest by its digest, fetching it at most once."""
        if digest not in self._manifests:
            await self._fetch(digest)
        return Manifest(*self._manifests[digest], digest)

    async def find_manifest(self, reference: str) -> Manifest | None:
        """Like `get_manifest`, but returns None if there is none."""
        try:
            return await self.get_manifest(reference)
        except NotFoundError:
            return None
        except DeniedError as error:  # some Artifactories answer 403 for a tag that they lack
            if error.status == 403 and is_tag(reference) and await self._is_unlisted(reference):
                return None
            raise

    async def probe_tag(self, tag: str, digest: str) -> Descriptor | None:
        """Like `head_manifest`, for a tag that seldom exists. Pass a digest that does."""
        return await self.head_manifest(tag)

    async def untagged_images(self) -> list[str]:
        """The digests of images that no tag leads to, where the store can list those."""
        return []

    def remember_manifest(self, manifest: Manifest) -> Descriptor:
        self._manifests[manifest.digest] = manifest.raw, manifest.media_type
        return manifest.descriptor()

    async def _get_and_remember(self, digest: str) -> None:
        self.remember_manifest(await self.get_manifest(digest))

    async def _load_cached_tags(self) -> frozenset[str] | None:
        try:
            tags, self.cached_tags_read_at = self._listed or await self._list_one_page()
        except ToolError:
            return None
        return tags

    async def _is_unlisted(self, tag: str) -> bool:
        try:
            tags = await self.cached_tags()
            return tag not in (await self._all_tags(None) if tags is None else tags)
        except ToolError:
            return False

    def expect_reads(self) -> None:  # noqa: B027
        """Declares that it will be read, so that one token can cover many repositories."""

    def expect_writes(self, mount_from: str = "") -> None:  # noqa: B027
        """Asks for the right to push. Quay and GitLab create the repository when they grant it."""

    async def assume_absent(self) -> bool:
        """For a dry run that was denied access: returns whether the catalog lacks the repository.

        If so, it answers from now on as if it were empty.
        """
        return False

    @abstractmethod
    async def _list_tags(self) -> list[str]: ...

    @abstractmethod
    async def _list_one_page(self) -> tuple[frozenset[str] | None, float]:
        """The tags, or None if one request does not list them all, and when it was sent."""

    @abstractmethod
    async def read_tag(self, reference: str) -> TagRead:
        """Like `head_manifest`, but gives the digest with the time at which it was asked for."""

    @abstractmethod
    async def head_manifest(
        self, reference: str, *, trust_not_found: bool = False
    ) -> Descriptor | None:
        """Returns what a tag or digest points to, or None. Avoids a GET where possible.

        Some registries answer 404 to HEAD alone, so a GET follows unless `trust_not_found`.
        """

    @abstractmethod
    async def get_manifest(self, reference: str) -> Manifest: ...

    @abstractmethod
    async def put_manifest(
        self, manifest: Manifest, reference: str = "", on_send: OnSend | None = None
    ) -> bool:
        """Stores a manifest under a tag or digest. With no reference, it is a child or a referrer.

        `on_send` is called just before each attempt, which it may prevent by raising.
        Returns whether the store itself lists it among the referrers of its subject.
        """

    @abstractmethod
    async def referrers(self, digest: str) -> list[Descriptor]:
        """The referrers that the store itself lists."""

    @abstractmethod
    async def supports_referrers(self, digest: str) -> bool:
        """Whether `referrers` can find anything here. Pass any digest in the repository."""

    @abstractmethod
    async def blob_exists(self, blob: Descriptor) -> bool: ...

    @abstractmethod
    def read_blob(self, blob: Descriptor, offset: int) -> AsyncGenerator[bytes]:
        """Yields the blob from an offset, without retries and without checking its digest."""

    @abstractmethod
    async def start_upload(self, blob: Descriptor, mount_from: str) -> Upload | None:
        """Mounts the blob from `mount_from` and returns None, or else opens an upload."""
