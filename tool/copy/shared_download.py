"""Downloads a blob once for all its destinations. One that falls behind downloads it again."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from weakref import WeakValueDictionary

from tool.oci.manifest import Descriptor
from tool.stores.base import Repository
from tool.stores.download import Download

MAX_LEAD_BYTES = 2 * 2**20  # how far one subscriber may get ahead of another
MAX_BACKLOG_BYTES = 6 * 2**20  # held for one destination's uploads that have yet to start
MAX_WAIT_SECONDS = 2.0  # the total wait for slow subscribers, for each blob


SharedDownloads = WeakValueDictionary[tuple[str, int], "SharedDownload"]
"""The latest download of each blob, by digest and size, for as long as it has a subscriber."""


class DestinationBuffer:
    """Counts the bytes held in memory for one destination, over all its subscriptions."""

    def __init__(self, downloads: SharedDownloads) -> None:
        self._downloads = downloads
        self.size = 0
        self.lags = False

    def subscribe(self, source: Repository, blob: Descriptor) -> "Subscription":
        """Joins a download of the blob that has not begun, or makes one. Nothing is read yet."""
        shared = self._downloads.get((blob.digest, blob.size))
        if not shared or not shared.subscriptions or shared.download.offset:
            shared = self._downloads[blob.digest, blob.size] = SharedDownload(Download(blob))
        return Subscription(source, shared, self)


class Subscription:
    """Iterates over a blob's bytes for one upload. Raises before the end on a wrong digest."""

    def __init__(
        self, source: Repository, shared: "SharedDownload", buffer: DestinationBuffer
    ) -> None:
        self.source = source
        self.shared = shared
        self.buffer = buffer
        self._chunks: deque[bytes] = deque()
        self._buffered = 0
        self.started = False
        shared.subscriptions.add(self)

    def __aiter__(self) -> "Subscription":
        return self

    async def __anext__(self) -> bytes:
        self.started = True
        while not self._chunks:
            if self.shared.download.finished:
                raise StopAsyncIteration
            await self.shared.advance(self)
        chunk = self._chunks.popleft()
        self._add_buffered(-len(chunk))
        self.shared.progressed.set()
        return chunk

    @property
    def is_waiting(self) -> bool:
        return not self._chunks

    @property
    def is_full(self) -> bool:
        return self._buffered >= MAX_LEAD_BYTES or (
            not self.started and self.buffer.size >= MAX_BACKLOG_BYTES
        )

    def push(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._add_buffered(len(chunk))

    def detach(self) -> None:
        """Leaves the shared download, and continues with a download of its own."""
        download = self.shared.download
        self.shared.subscriptions.discard(self)
        if not self.started:
            self._drop_chunks()
        self.shared = SharedDownload(download.fork(download.offset if self.started else 0))
        self.shared.subscriptions.add(self)

    def again_from(self, offset: int) -> "Subscription":
        """Returns a subscription to a download of its own, which begins at or before the offset."""
        shared = SharedDownload(self.shared.download.fork(offset))
        return Subscription(self.source, shared, self.buffer)

    async def close(self) -> None:
        self._drop_chunks()
        self.shared.subscriptions.discard(self)
        self.shared.progressed.set()
        # Free the connection: subscribers that have not started may be queued behind an upload that
        # needs it.
        if not any(other.started for other in self.shared.subscriptions):
            await self.shared.pause()

    def _drop_chunks(self) -> None:
        self._chunks.clear()
        self._add_buffered(-self._buffered)

    def _add_buffered(self, size: int) -> None:
        self._buffered += size
        self.buffer.size += size


class SharedDownload:
    """One download with several subscribers. The first to need a chunk reads it for all."""

    def __init__(self, download: Download) -> None:
        self.download = download
        self.subscriptions: set[Subscription] = set()
        self.progressed = asyncio.Event()
        self._lock = asyncio.Lock()
        self._wait_left = MAX_WAIT_SECONDS

    async def advance(self, leader: Subscription) -> None:
        async with self._lock:
            if leader.shared is self and leader.is_waiting and not self.download.finished:
                await self._make_room(leader.buffer)
                chunk = await self.download.read(leader.source)
                for each in self.subscriptions:
                    each.push(chunk)

    async def pause(self) -> None:
        async with self._lock:
            await self.download.close()

    async def _make_room(self, own: DestinationBuffer) -> None:
        """Waits for subscribers whose buffers are full, and detaches those that take too long."""
        while full := [each for each in self.subscriptions if each.is_full]:
            # Don't wait for an unstarted upload to the leader's own destination: it may be queued
            # behind the leader.
            others = [each.buffer for each in full if each.started or each.buffer is not own]
            if self._wait_left > 0 and not all(buffer.lags for buffer in others):
                await self._wait_for_progress()
                continue
            for buffer in others:
                buffer.lags = True
            for each in full:
                each.detach()

    async def _wait_for_progress(self) -> None:
        started = time.monotonic()
        self.progressed.clear()
        with suppress(TimeoutError):
            # Poll, because other downloads can also free a destination's buffer.
            async with asyncio.timeout(min(self._wait_left, 0.05)):
                await self.progressed.wait()
        self._wait_left -= time.monotonic() - started
