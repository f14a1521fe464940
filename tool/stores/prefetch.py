"""Reads destination tags in the background, so that copying need not wait for them."""

import asyncio

from tool.oci.reference import Reference
from tool.stores.base import TagRead
from tool.stores.pool import StorePool
from tool.tasks import spawn

MAX_PREFETCHES = 2000


class TagPrefetcher:
    """Selecting starts a read as soon as it knows a tag's name, and copying takes the result."""

    def __init__(self, stores: StorePool) -> None:
        self._stores = stores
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

    async def _read(self, reference: Reference) -> TagRead:
        repository = self._stores.repository(reference.location)
        if reference.tag and await repository.is_known_missing(reference.tag):
            return TagRead("", repository.cached_tags_sent_at)
        return await repository.read_tag(reference.name)
