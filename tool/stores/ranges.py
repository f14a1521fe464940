"""Reads a large blob from a far registry as ranges over several connections, and yields in order.

On a long link, TCP's window or packet loss caps each connection far below what the link carries.
Every blob begins as one stream, and goes back to one whenever ranges fail or gain nothing. So only
that stream ever reports an error.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from tool.errors import ThrottledError, ToolError, TransientError
from tool.http.client import Client
from tool.http.messages import Request
from tool.tasks import spawn

RANGE_SIZE = 2 * 2**20
MAX_MEMORY = 40 * 2**20  # for all the ranges of a job
FAR_SECONDS = 0.02  # a host that answers sooner is never asked for ranges
# A stream is slow once the seconds that it was watched, times those that it still needs, reach
# this. So a long transfer is split almost at once, and one of under 4.5 s never.
SLOW_STREAM = 5.0
MIN_WATCH_SECONDS, MAX_WATCH_SECONDS = 0.2, 2.0
STRAGGLER_FACTOR = 2.5  # times as long as a range usually takes
MAX_FRUITLESS_REQUESTS = 3  # for one range


def read_blob(client: Client, request: Request, offset: int, size: int) -> AsyncGenerator[bytes]:
    if size - offset > 2 * RANGE_SIZE and client.limits.limiter.latency >= FAR_SECONDS:
        return _SplitDownload(client, request, offset, size).chunks()
    return client.download(request, offset)


class _SplitDownload:
    def __init__(self, client: Client, request: Request, offset: int, size: int) -> None:
        self._client, self._request, self._offset, self._size = client, request, offset, size
        self._host = client.limits.ranges
        self._stream: AsyncGenerator[bytes] | None = None
        self._ranges: deque[_Range] = deque()  # consecutive
        self._joined = False
        self._watch_anew()

    async def chunks(self) -> AsyncGenerator[bytes]:
        try:
            while self._offset < self._size and (chunk := await self._next()):
                self._offset += len(chunk)
                yield chunk
        finally:
            self._drop_ranges(self._size)
            if self._joined:
                self._host.leave()
            await self._close_stream()

    async def _next(self) -> bytes:
        while True:
            self._drop_ranges(self._offset)
            self._request_ranges()
            first = self._ranges[0] if self._ranges else None
            if first and (chunk := first.take(self._offset)):
                await self._close_stream()  # only now that ranges are known to work
                return chunk
            if first and first.has_failed:
                self._drop_ranges(self._size)
            elif first and first.start <= self._offset and not self._stream:
                await first.wait()
            else:
                return await self._read_stream()

    async def _read_stream(self) -> bytes:
        is_new, began = not self._stream, time.monotonic()
        self._stream = self._stream or self._client.download(self._request, self._offset)
        chunk = await anext(self._stream, b"")
        self._host.received += len(chunk)
        if is_new:  # the wait for the first byte says nothing of the rate
            self._watch_anew()
        else:
            self._watch(len(chunk), time.monotonic() - began)
        return chunk

    async def _close_stream(self) -> None:
        if stream := self._stream:
            self._stream = None
            await stream.aclose()

    def _watch(self, size: int, waited: float) -> None:
        """Counts only the wait for the source: a slow destination is no reason for ranges."""
        self._watched_bytes += size
        self._waited += waited
        if self._waited < MIN_WATCH_SECONDS or not self._watched_bytes:
            return
        needs = (self._size - self._offset) * self._waited / self._watched_bytes
        if needs * self._waited >= SLOW_STREAM:
            limits = self._client.limits
            rate = (self._host.received - self._host_had) / (time.monotonic() - self._watch_began)
            if not limits.bandwidth.is_used_up_by(rate):
                self._host.try_ranges(rate, limits.download_limiter.limit)
        if self._waited > MAX_WATCH_SECONDS:
            self._watch_anew()

    def _watch_anew(self) -> None:
        self._watch_began, self._host_had = time.monotonic(), self._host.received
        self._watched_bytes, self._waited = 0, 0.0

    def _request_ranges(self) -> None:
        host, memory = self._host, self._host.memory
        if host.limit and not self._joined:
            self._joined = True
            host.join()
        while (
            (host.active < host.limit or (host.limit and not (self._ranges or self._stream)))
            and memory.size + RANGE_SIZE <= MAX_MEMORY
            and len(self._ranges) * RANGE_SIZE < MAX_MEMORY / memory.downloads
        ):
            # An open stream goes on for the length of one range, while the others connect.
            first = self._offset + (RANGE_SIZE if self._stream else 0)
            start = self._ranges[-1].end if self._ranges else first
            if start >= self._size:
                return
            end = min(start + RANGE_SIZE, self._size)
            self._ranges.append(
                _Range(self._client, self._request, start, end, self._request_ranges)
            )

    def _drop_ranges(self, up_to: int) -> None:
        while self._ranges and self._ranges[0].end <= up_to:
            self._ranges.popleft().close()


class _Range:
    """Reads its bytes into memory in the background, so it never holds a connection idle."""

    def __init__(
        self, client: Client, request: Request, start: int, end: int, on_arrival: Callable[[], None]
    ) -> None:
        self.start, self.end = start, end
        self.has_failed = False
        self._client, self._request, self._on_arrival = client, request, on_arrival
        self._host = client.limits.ranges
        self._chunks: deque[bytes] = deque()
        self._taken_to = self._read_to = start
        self._changed = asyncio.Event()
        self._patience = STRAGGLER_FACTOR
        self._is_active = True
        self._host.active += 1
        self._host.memory.size += end - start
        self._begin()

    def take(self, offset: int) -> bytes:
        """The next bytes from the blob's `offset` on, if they have arrived."""
        while self._chunks and self._taken_to <= offset:
            chunk, skip = self._chunks.popleft(), offset - self._taken_to
            self._taken_to += len(chunk)
            if skip < len(chunk):
                return chunk[skip:]
        return b""

    async def wait(self) -> None:
        """Waits a moment for more. A straggler asks for its rest on another connection."""
        if time.monotonic() - self._began > self._patience * self._host.usual_seconds:
            self._patience *= 2
            self._task.cancel()
            self._begin()
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(0.1):
                await self._changed.wait()

    def close(self) -> None:
        self._task.cancel()
        self._deactivate()
        self._chunks.clear()
        self._host.memory.size -= self.end - self.start

    def _begin(self) -> None:
        self._began = time.monotonic()
        self._task = spawn(self._fetch())

    async def _fetch(self) -> None:
        fruitless, lasting = 0, False
        while self._read_to < self.end and fruitless < MAX_FRUITLESS_REQUESTS and not lasting:
            before = self._read_to
            try:
                await self._read()
            except ThrottledError:
                self._host.throttled()
            except ToolError as error:
                lasting = not (isinstance(error, TransientError) or self._host.serves_ranges)
            fruitless += self._read_to - before < RANGE_SIZE // 16
        self._deactivate()
        self._changed.set()
        if self._read_to < self.end:
            self.has_failed = True
            self._host.failed(lasting)
        else:
            self._host.arrived(time.monotonic() - self._began)
            self._on_arrival()

    async def _read(self) -> None:
        async with aclosing(self._client.download(self._request, self._read_to, self.end)) as body:
            async for chunk in body:
                self._chunks.append(chunk)
                self._read_to += len(chunk)
                self._host.received += len(chunk)
                self._changed.set()

    def _deactivate(self) -> None:
        self._host.active -= self._is_active
        self._is_active = False
