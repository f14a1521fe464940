"""The pipe from a worker to the child process that it started.

The worker writes the job as one JSON line, then `{}` each time it renews its lease and
`{"stored": n}` once it has committed all up to checkpoint n. If renewals stop, another
worker is about to take the job over, so this process must exit first.
"""

import json
import os
import select
import threading
import time
from collections.abc import Callable
from typing import Any

EXIT_STATUS = 75  # EX_TEMPFAIL
LEASE_SHARE = 2 / 3


class WorkerPipe:
    """Reads the job from stdin, then ends the process if stdin closes or renewals stop."""

    def __init__(self, fd: int = 0) -> None:
        self._fd = fd
        self._buffer = bytearray()
        self.on_stored: Callable[[int], object] = lambda n: None  # called in the watching thread
        self.job: dict[str, Any] = json.loads(self._read_line(None))
        threading.Thread(target=self._watch, name="pipe", daemon=True).start()

    def _watch(self) -> None:
        try:
            deadline = self._next_deadline()
            while True:
                message = json.loads(self._read_line(deadline))
                if not message:
                    deadline = self._next_deadline()
                elif "stored" in message:
                    self.on_stored(message["stored"])
        finally:
            os._exit(EXIT_STATUS)

    def _next_deadline(self) -> float | None:
        lease = self.job.get("lease")
        return time.monotonic() + float(lease) * LEASE_SHARE if lease else None

    def _read_line(self, deadline: float | None) -> bytes:
        # Not sys.stdin: a daemon thread that holds its lock aborts the interpreter's exit.
        while (end := self._buffer.find(b"\n")) < 0:
            wait = None if deadline is None else max(0, deadline - time.monotonic())
            ready, _, _ = select.select([self._fd], [], [], wait)
            if not (data := os.read(self._fd, 1 << 20) if ready else b""):
                os._exit(EXIT_STATUS)
            self._buffer += data
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line
