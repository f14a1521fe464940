"""Reads destination tags in the background, so that copying need not wait for them."""

import asyncio

from tool.cache import Cache
from tool.oci.reference import DOCKER_HUB, Location, Reference
from tool.stores.base import Repository, TagRead
from tool.stores.pool import StorePool
from tool.tasks import spawn

MAX_PREFETCHES = 2000


class TagPrefetcher:
    """Selecting starts a read as soon as it knows a tag's name, and copying takes the result."""

    def __init__(self, stores: StorePool, cache: Cache) -> None:
        self._stores = stores
        self._cache = cache
        self._synced_before: dict[Location, bool] = {}
        self._reads: dict[Reference, asyncio.Task[TagRead]] = {}

    def start(self, reference: Reference) -> None:
        if reference not in self._reads and len(self._reads) < MAX_PREFETCHES:
            self._reads[reference] = spawn(self._read(reference))

    async def get(self, reference: Reference) -> TagRead:
        """Returns the prefetched read, however old, or reads the tag if none was started."""
        return await (self._reads.get(reference) or self._read(reference))

    async def wait(self, seconds: float) -> None:
        """Waits for the reads that were started, for at most this long."""
        if self._reads:
            await asyncio.wait(self._reads.values(), timeout=seconds)

    def is_likely_missing(self, reference: Reference, source: Repository) -> bool:
        """Whether to read at the source already what only a new image needs.

        Until the destination has listed its tags, a first sync counts as new. A wrong guess costs
        a manifest GET, which public registries count, so only a near source is read on a guess.
        """
        repository = self._stores.repository(reference.location)
        was_synced, listing = self._was_synced(reference.location), repository.prefetch_tags()
        if not listing.done():
            is_free = source.store.is_near and source.store.host != DOCKER_HUB
            return is_free and not (was_synced or repository.store.is_near)
        tags = listing.result()
        return bool(reference.tag) and tags is not None and reference.tag not in tags

    def _was_synced(self, location: Location) -> bool:
        if location not in self._synced_before:
            self._synced_before[location] = bool(self._cache.get(key := f"synced {location}"))
            self._cache.set(key, "yes")
        return self._synced_before[location]

    async def _read(self, reference: Reference) -> TagRead:
        repository = self._stores.repository(reference.location)
        if reference.tag and await repository.is_known_missing(reference.tag):
            return TagRead("", repository.cached_tags_read_at)
        return await repository.read_tag(reference.name)
