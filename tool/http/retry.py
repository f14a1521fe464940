"""Retries transient errors with exponential backoff."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from tool.errors import DnsError, GaveUpError, ThrottledError, TransientError
from tool.protocol.events import Emit, Log
from tool.units import format_duration

T = TypeVar("T")

FIRST_PAUSE = 0.4
MAX_PAUSE = 20
MAX_REFUSALS = 10
MIN_PROGRESS = 2**18  # bytes


class Retries(NamedTuple):
    limit: int
    emit: Emit

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        attempts = Attempts(self)
        while True:
            try:
                return await work()
            except TransientError as error:
                await attempts.failed(error)


class Attempts:
    """Counts the failed attempts of one operation."""

    def __init__(self, retries: Retries) -> None:
        self._retries = retries
        self._failures = self._refusals = self._furthest = 0

    def reached(self, offset: int) -> None:
        """A transfer that has got further than before starts its count again."""
        if offset >= self._furthest + MIN_PROGRESS:
            self._failures, self._refusals, self._furthest = 0, 0, offset

    async def failed(self, error: TransientError) -> None:
        """Sleeps before the next attempt, or raises GaveUpError, which is never retried."""
        if isinstance(error, ThrottledError):
            self._refusals += 1
            if self._refusals > MAX_REFUSALS:
                raise GaveUpError(error, self._refusals) from None
            # The limiter pauses too, but resets its backoff as soon as any request succeeds.
            await asyncio.sleep(_pause(self._refusals - 2))
            return
        self._failures += 1
        limit = min(self._retries.limit, 1) if isinstance(error, DnsError) else self._retries.limit
        if self._failures > limit:
            raise GaveUpError(error, self._failures) from None
        pause = _pause(self._failures)
        text = f"{error.sentence} Trying again in {format_duration(pause)}."
        self._retries.emit(Log(text, "warning"))
        await asyncio.sleep(pause)


def _pause(attempt: int) -> float:
    longer: float = FIRST_PAUSE * 2.0 ** min(attempt - 1, 20)
    return min(longer, MAX_PAUSE) * random.uniform(0.75, 1.25)
