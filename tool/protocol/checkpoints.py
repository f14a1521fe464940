"""Lets the tool wait until the portal has stored the events that were sent so far."""

import asyncio
from collections import deque

from tool.protocol.events import Checkpoint, Emit
from tool.protocol.pipe import WorkerPipe


class CheckpointWaiter:
    def __init__(self, pipe: WorkerPipe, emit: Emit) -> None:
        self._pipe = pipe
        self._emit = emit
        self._last = 0
        self._waiting: deque[tuple[int, asyncio.Future[None]]] = deque()

    async def wait_until_stored(self) -> None:
        """Emits a checkpoint event, and returns when the worker acknowledges it."""
        loop = asyncio.get_running_loop()
        self._pipe.on_stored = lambda n: loop.call_soon_threadsafe(self._stored, n)
        self._last += 1
        self._waiting.append((self._last, stored := loop.create_future()))
        self._emit(Checkpoint(self._last))
        await stored

    def _stored(self, n: int) -> None:
        while self._waiting and self._waiting[0][0] <= n:
            if not (stored := self._waiting.popleft()[1]).cancelled():
                stored.set_result(None)
