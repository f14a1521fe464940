"""Limits the uploads in progress to bound memory use, and starts the largest blobs first."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from tool.oci.manifest import Descriptor

MAX_BYTES_PER_UPLOAD = 3 * 2**20  # about the most memory that one upload's buffers use
BYTES_AT_ONCE = 54 * 2**20  # this limit and the next are divided among the destinations
SMALL_BLOBS_AT_ONCE = 96


class UploadQueue:
    def __init__(self, destinations: int) -> None:
        self._free = max(BYTES_AT_ONCE // max(destinations, 3), MAX_BYTES_PER_UPLOAD)
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._small = asyncio.Semaphore(max(SMALL_BLOBS_AT_ONCE // destinations, 8))
        self._arrivals = itertools.count()

    def slot(self, blob: Descriptor) -> AbstractAsyncContextManager[None]:
        """Waits until the blob may be uploaded. Small blobs have a separate limit, by count."""
        return self._small if blob.is_small else self._large(blob.size)

    @asynccontextmanager
    async def _large(self, size: int) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        admitted = loop.create_future()
        heapq.heappush(self._waiting, (-size, next(self._arrivals), admitted))
        loop.call_soon(self._admit)  # deferred, so that a larger blob can still join the queue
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
