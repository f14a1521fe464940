"""Does a long write as short ones, so that other writers get their turn."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from django.db import connection, transaction

ROWS_A_STEP = 1000
SECONDS_FOR_STEPS = 300  # how long workers keep off a run whose steps are under way
WORK_SECONDS = 0.3
PAUSE_SECONDS = 0.11  # a writer that waits for SQLite's lock tries again only each 0.1 s

Step = TypeVar("Step")


def paced(steps: Iterable[Step]) -> Iterator[Step]:
    """Pauses between the steps now and then. Each is to be a transaction of its own."""
    paused_at = time.monotonic()
    for step in steps:
        if connection.vendor == "sqlite" and time.monotonic() - paused_at > WORK_SECONDS:
            time.sleep(PAUSE_SECONDS)
            paused_at = time.monotonic()
        yield step


def after_commit(steps: Iterable[Callable[[], object]]) -> None:
    """Runs each step in a transaction of its own, once the current one has been committed.

    The process may die before the last, so what is left undone must be safe.
    """

    def run() -> None:
        for step in paced(steps):
            with transaction.atomic():
                step()

    transaction.on_commit(run, robust=True)
