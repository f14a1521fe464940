"""Trying again, with growing pauses, what can still succeed."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from tool.errors import DnsError, GaveUpError, ThrottledError, TransientError
from tool.events import Emit, Log
from tool.units import format_duration

T = TypeVar("T")

FIRST_PAUSE = 0.4
LONGEST_PAUSE = 20
MOST_REFUSALS = 12


class Retries(NamedTuple):
    most: int
    emit: Emit

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        attempts = Attempts(self)
        while True:
            try:
                return await work()
            except TransientError as error:
                await attempts.failed(error)


class Attempts:
    """The failures so far of one piece of work."""

    def __init__(self, retries: Retries) -> None:
        self._retries = retries
        self._failures = self._refusals = 0

    async def failed(self, error: TransientError) -> None:
        """Pauses before the next attempt, or gives up with an error that nothing retries."""
        if isinstance(error, ThrottledError):  # the host's gate does the waiting
            self._refusals += 1
            if self._refusals > MOST_REFUSALS:
                raise GaveUpError(error, self._refusals) from None
            return
        self._failures += 1
        if self._failures > min(self._retries.most, 1 if isinstance(error, DnsError) else 1000):
            raise GaveUpError(error, self._failures) from None
        pause = min(FIRST_PAUSE * 2 ** (self._failures - 1), LONGEST_PAUSE)
        pause *= random.uniform(0.75, 1.25)
        text = f"{error.sentence} Trying again in {format_duration(pause)}."
        self._retries.emit(Log(text, "warning"))
        await asyncio.sleep(pause)
