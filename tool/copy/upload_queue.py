"""A bound on the transfers under way, which keeps memory flat and lets the largest go first."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from tool.oci.manifest import Descriptor

MAX_BYTES_PER_UPLOAD = 3 * 2**20  # about what the buffers of one stream can come to
BYTES_AT_ONCE = 54 * 2**20  # this and the next are shared out among the destinations
SMALL_BLOBS_AT_ONCE = 96


class UploadQueue:
    def __init__(self, destinations: int) -> None:
        self._free = max(BYTES_AT_ONCE // max(destinations, 3), MAX_BYTES_PER_UPLOAD)
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._small = asyncio.Semaphore(max(SMALL_BLOBS_AT_ONCE // destinations, 8))
        self._arrivals = itertools.count()

    def slot(self, blob: Descriptor) -> AbstractAsyncContextManager[None]:
        """Small blobs cost round trips and not bandwidth, so they don't wait for the large."""
        return self._small if blob.is_small else self._large(blob.size)

    @asynccontextmanager
    async def _large(self, size: int) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        admitted = loop.create_future()
        heapq.heappush(self._waiting, (-size, next(self._arrivals), admitted))
        loop.call_soon(self._admit)  # not at once: a larger blob may be about to ask
        await admitted
        try:
            yield
        finally:
            self._free += min(size, MAX_BYTES_PER_UPLOAD)
            self._admit()

    def _admit(self) -> None:
        while (
            self._waiting
            and (cost := min(-self._waiting[0][0], MAX_BYTES_PER_UPLOAD)) <= self._free
        ):
            admitted = heapq.heappop(self._waiting)[2]
            if not admitted.cancelled():
                self._free -= cost
                admitted.set_result(None)
