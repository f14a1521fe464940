"""Runs a job as a whole process: start-up, the event loop, signals and exit."""

import gc
import os
import signal
import sys
from contextlib import AsyncExitStack
from typing import NamedTuple, NoReturn

from tool.http.preconnect import Preconnector
from tool.protocol.events import Emit, Finished
from tool.protocol.pipe import WorkerPipe
from tool.protocol.spec import JobSpec

_left_open = AsyncExitStack()  # never closed: exiting the process is quicker


class ProcessResult(NamedTuple):
    finished: Finished
    stopped_by: int = 0  # the signal's number, if one stopped the job

    def exit(self) -> NoReturn:
        """Exits at once. All output is written, and a normal interpreter shutdown is slow."""
        sys.stdout.flush()
        sys.stderr.flush()
        if self.stopped_by:
            signal.signal(self.stopped_by, signal.SIG_DFL)
            signal.raise_signal(self.stopped_by)
        os._exit(0 if self.finished.succeeded else 1)


def run_until_stopped(job: JobSpec, emit: Emit, pipe: WorkerPipe | None = None) -> ProcessResult:
    """Runs the job. SIGTERM or Ctrl-C cancels it, and its clean-up still runs."""
    preconnector = Preconnector()
    preconnector.start(job)  # before the slow imports below

    import asyncio

    import uvloop

    from tool.engine import runner
    from tool.protocol.checkpoints import CheckpointWaiter

    wait_until_stored = CheckpointWaiter(pipe, emit).wait_until_stored if pipe else runner.no_wait
    # Not uvloop.run: on leaving, that waits for threads that can't be cancelled.
    loop = uvloop.new_event_loop()
    task = loop.create_task(runner.run(job, emit, _left_open, wait_until_stored, preconnector))
    received = [0]

    def stop(number: int) -> None:
        received.append(number)
        task.cancel()

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop, number)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    try:
        finished = loop.run_until_complete(task)
    except asyncio.CancelledError:
        finished = Finished("Stopped.", error="Stopped.", level="error")
    return ProcessResult(finished, received[-1])
