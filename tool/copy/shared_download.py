"""One read of a blob for all the destinations that want it. One that lags reads for itself."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from weakref import WeakValueDictionary

from tool.oci.manifest import Descriptor
from tool.stores.base import Repository
from tool.stores.download import Download

WINDOW = 2 * 2**20  # how far one reader may get ahead of another
BACKLOG = 6 * 2**20  # held for one destination's uploads that have yet to start
PATIENCE = 2.0  # seconds, for each blob


Feeds = WeakValueDictionary[tuple[str, int], "_Feed"]
"""The latest read of each blob, for as long as it has a reader."""


class Lane:
    """One destination's seats at the reads, and what is held in memory for them."""

    def __init__(self, feeds: Feeds) -> None:
        self._feeds = feeds
        self.held = 0
        self.lags = False

    def reader(self, source: Repository, blob: Descriptor) -> "Reader":
        """Takes a seat at the blob's next read. Nothing is read until a reader asks."""
        feed = self._feeds.get((blob.digest, blob.size))
        if not feed or not feed.readers or feed.download.offset:
            feed = self._feeds[blob.digest, blob.size] = _Feed(Download(blob))
        return Reader(source, feed, self)


class Reader:
    """The blob's bytes. They end only if the digest is right."""

    def __init__(self, source: Repository, feed: "_Feed", lane: Lane) -> None:
        self.source = source
        self.feed = feed
        self.lane = lane
        self._chunks: deque[bytes] = deque()
        self._held = 0
        self.started = False
        feed.readers.add(self)

    def __aiter__(self) -> "Reader":
        return self

    async def __anext__(self) -> bytes:
        self.started = True
        while not self._chunks:
            if self.feed.download.finished:
                raise StopAsyncIteration
            await self.feed.advance(self)
        chunk = self._chunks.popleft()
        self._hold(-len(chunk))
        self.feed.moved.set()
        return chunk

    @property
    def is_waiting(self) -> bool:
        return not self._chunks

    @property
    def is_full(self) -> bool:
        return self._held >= WINDOW or (not self.started and self.lane.held >= BACKLOG)

    def give(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._hold(len(chunk))

    def go_alone(self) -> None:
        download = self.feed.download
        self.feed.readers.discard(self)
        if not self.started:
            self._drop_chunks()
        self.feed = _Feed(download.fork() if self.started else Download(download.blob))
        self.feed.readers.add(self)

    async def close(self) -> None:
        self._drop_chunks()
        self.feed.readers.discard(self)
        self.feed.moved.set()
        # Those yet to start may be queued behind an upload that waits for this connection.
        if not any(other.started for other in self.feed.readers):
            await self.feed.pause()

    def _drop_chunks(self) -> None:
        self._chunks.clear()
        self._hold(-self._held)

    def _hold(self, size: int) -> None:
        self._held += size
        self.lane.held += size


class _Feed:
    """Whichever reader runs dry first reads the next chunk for all."""

    def __init__(self, download: Download) -> None:
        self.download = download
        self.readers: set[Reader] = set()
        self.moved = asyncio.Event()
        self._turn = asyncio.Lock()
        self._patience = PATIENCE

    async def advance(self, leader: Reader) -> None:
        async with self._turn:
            if leader.feed is self and leader.is_waiting and not self.download.finished:
                await self._make_room(leader.lane)
                chunk = await self.download.read(leader.source)
                for reader in self.readers:
                    reader.give(chunk)

    async def pause(self) -> None:
        async with self._turn:
            await self.download.close()

    async def _make_room(self, own: Lane) -> None:
        while full := [reader for reader in self.readers if reader.is_full]:
            # One that is queued in the leader's own lane may be waiting for the leader to end.
            others = [reader.lane for reader in full if reader.started or reader.lane is not own]
            if self._patience > 0 and not all(lane.lags for lane in others):
                await self._wait_for_movement()
                continue
            for lane in others:
                lane.lags = True
            for reader in full:
                reader.go_alone()

    async def _wait_for_movement(self) -> None:
        started = time.monotonic()
        self.moved.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(self._patience, 0.05)):  # a lane may clear elsewhere
                await self.moved.wait()
        self._patience -= time.monotonic() - started
