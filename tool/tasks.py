"""Helpers for running coroutines concurrently."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Iterable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

K = TypeVar("K")
T = TypeVar("T")

_running: set[asyncio.Task[Any]] = set()  # the loop holds tasks only weakly


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Starts a background task that need not be awaited. `task_scope` cancels it."""

    def forget(task: asyncio.Task[T]) -> None:
        _running.discard(task)
        if not task.cancelled():
            task.exception()

    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(forget)
    return task


@asynccontextmanager
async def task_scope() -> AsyncIterator[None]:
    """On exit, cancels every unfinished task that `spawn` started on this loop."""
    try:
        yield
    finally:
        loop = asyncio.get_running_loop()
        while tasks := [task for task in list(_running) if task.get_loop() is loop]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


async def wait_shared(task: asyncio.Task[T]) -> T:
    """Waits for a task that others need too, so that cancelling this wait leaves it running."""
    return task.result() if task.done() else await asyncio.shield(task)


class Once(Generic[K, T]):
    """Runs the work once for each key, and gives every caller the same result or error."""

    def __init__(self, work: Callable[[K], Coroutine[Any, Any, T]]) -> None:
        self._work = work
        self._tasks: dict[K, asyncio.Task[T]] = {}

    def start(self, key: K) -> asyncio.Task[T]:
        if key not in self._tasks:
            self._tasks[key] = spawn(self._work(key))
        return self._tasks[key]

    async def __call__(self, key: K) -> T:
        return await wait_shared(self.start(key))


class KeyedLock:
    """One lock for each key. A lock is dropped when nobody holds it or waits for it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def lock(self, key: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())


async def gather_all(works: Iterable[Awaitable[T]]) -> list[T]:
    """Waits for all to finish, so that none is left half done, then raises the first error."""
    works = list(works)
    if len(works) == 1:
        return [await works[0]]
    results = []
    for result in await asyncio.gather(*works, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


async def map_bounded(
    items: Iterable[K], work: Callable[[K], Awaitable[T]], concurrency: int
) -> list[T]:
    """Returns the results of `work` for the items, in order, with bounded concurrency."""
    items = list(items)
    queue = enumerate(items)
    results: dict[int, T] = {}

    async def worker() -> None:
        for index, item in queue:
            results[index] = await work(item)

    await gather_all(worker() for _ in range(min(concurrency, len(items))))
    return [results[index] for index in range(len(items))]
