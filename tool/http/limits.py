"""Limits on one host: concurrent requests, and bytes per second."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from tool.errors import StoreError, ThrottledError
from tool.http.messages import Request
from tool.http.range_limit import RangeLimit, RangeMemory
from tool.protocol.spec import RegistrySettings
from tool.units import format_duration

MIN_CONNECTIONS = 10
MAX_CONNECTIONS = 64
MIN_STREAMS = 48
MAX_TOTAL_CONNECTIONS = 160  # over all hosts: each holds buffers
REQUESTS_PER_SECOND = 1000
MIN_LATENCY_SAMPLES = 32
FIRST_PAUSE = 0.2
MAX_WAIT_SECONDS = 300
MAX_PAUSES = 9
QUIET_SECONDS = 10


class Limiter:
    """Limits concurrent requests. After a 429, it pauses them all and lowers the limit."""

    def __init__(self, connections: int | None, hosts: int) -> None:
        share = min(MAX_CONNECTIONS, MAX_TOTAL_CONNECTIONS // hosts)
        self._max = connections or max(MIN_CONNECTIONS, share)
        self._is_fixed = bool(connections)
        self.limit = self._ceiling = self._max
        self._connections = asyncio.Semaphore(self._max)
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._urgent: deque[asyncio.Future[None]] = deque()
        self.latency = float("inf")  # of the quickest response
        self._answers = 0
        self._resume_at = float("-inf")
        self._pauses = 0  # in a row, with no success between
        self._floor = 1
        self._closed: StoreError | None = None

    def adapt(self, latency: float, multiplexed: bool) -> None:
        """Sets the limit from the latency: a distant host needs more requests for the same rate.

        The limit is higher for HTTP/2, where requests need no connections of their own.
        """
        self.latency = min(self.latency, latency)
        if self.limit == self._ceiling and not self._is_fixed:
            wanted = max(MIN_CONNECTIONS, min(self._max, int(self.latency * REQUESTS_PER_SECOND)))
            self.limit = self._ceiling = max(MIN_STREAMS, 2 * wanted) if multiplexed else wanted
            self._admit()

    @asynccontextmanager
    async def slot(self, request: Request) -> AsyncIterator[None]:
        """Waits until the request may be sent. Urgent requests go before the others."""
        if request.large:
            await self._connections.acquire()
        loop = asyncio.get_running_loop()
        admitted = loop.create_future()
        (self._urgent if request.urgent else self._waiting).append(admitted)
        loop.call_soon(self._admit)  # deferred, so that an urgent request can still go first
        try:
            await admitted
            yield
        finally:
            if request.large:
                self._connections.release()
            if admitted.done() and not admitted.cancelled() and not admitted.exception():
                self._active -= 1
                self._admit()

    def succeeded(self, seconds: float, multiplexed: bool) -> None:
        self._pauses = 0
        # Use the quickest response: slower ones also measure the load that we cause.
        self.latency, self._answers = min(self.latency, seconds), self._answers + 1
        if self._answers >= MIN_LATENCY_SAMPLES:
            self.adapt(self.latency, multiplexed)
        if self.limit < self._ceiling and time.monotonic() > self._resume_at + QUIET_SECONDS:
            self.limit += 1

    def slow_down(self, refusal: ThrottledError) -> None:
        """Pauses all requests, and lowers the limit by one for each throttled request."""
        now = time.monotonic()
        if now >= self._resume_at:
            self._pauses += 1
            self.limit = min(self.limit, max(self._active, MIN_CONNECTIONS))
            self._floor = max(1, min(self.limit // 2, 4))
        self.limit = max(self._floor, self.limit - 1)
        wait = max(refusal.wait or 0, FIRST_PAUSE * 2 ** (self._pauses - 1))
        if wait > MAX_WAIT_SECONDS or self._pauses > MAX_PAUSES:
            asks = (
                f"asks for a wait of {format_duration(wait)}" if refusal.wait else "keeps refusing"
            )
            self._closed = StoreError(f"The registry limits requests and {asks} ({refusal}).", 429)
            raise self._closed
        self._resume_at = max(self._resume_at, now + wait)
        asyncio.get_running_loop().call_later(wait, self._resume)

    def _resume(self) -> None:
        if (rest := self._resume_at - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(rest + 0.001, self._resume)
        self._admit()

    def _admit(self) -> None:
        while (queue := self._urgent or self._waiting) and (self._closed or self._has_room()):
            admitted = queue.popleft()
            if admitted.cancelled():
                continue
            if self._closed:
                admitted.set_exception(self._closed.with_traceback(None))
            else:
                self._active += 1
                admitted.set_result(None)

    def _has_room(self) -> bool:
        return self._active < self.limit and time.monotonic() >= self._resume_at


class Bandwidth:
    """Bytes a second, shared by all that is read from and written to one registry."""

    def __init__(self, rate: int | None) -> None:
        self.rate = rate
        self._free_at = 0.0

    def is_used_up_by(self, rate: float) -> bool:
        return bool(self.rate and rate > 0.8 * self.rate)

    def pace(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        return self._paced(chunks, self.rate) if self.rate else chunks

    async def _paced(self, chunks: AsyncIterator[bytes], rate: int) -> AsyncGenerator[bytes]:
        step = max(rate // 20, 256)  # small enough that no connection looks idle
        async for chunk in chunks:
            for start in range(0, len(chunk), step):
                piece = chunk[start : start + step]
                now = time.monotonic()
                self._free_at = max(self._free_at, now - 0.05) + len(piece) / rate
                await asyncio.sleep(self._free_at - now)
                yield piece


class HostLimits:
    """The limits on one host, shared by all the users that a job has there."""

    def __init__(
        self, settings: RegistrySettings, hosts: int, written_to: bool, memory: RangeMemory
    ) -> None:
        self.ranges = RangeLimit(memory)
        self.bandwidth = Bandwidth(settings.bandwidth)
        self.limiter = Limiter(settings.connections, hosts)
        # Downloads need their own limiter, because an upload holds its slot while it waits for its
        # download.
        self.download_limiter = Limiter(settings.connections, hosts) if written_to else self.limiter
