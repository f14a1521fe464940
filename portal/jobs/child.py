"""A job's child process. All three pipes are served without blocking, so none can deadlock."""

import json
import os
import selectors
import signal
import subprocess
from contextlib import suppress
from typing import IO, Any, cast

MAX_LINE_BYTES = 16 * 1024 * 1024  # a longer line is passed on in pieces
NICER_BY = 10  # on a busy host, pages go first


class Child:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        # Not a session of its own, to which Linux may give as much CPU as to a web worker.
        self._process = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
        )
        os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + NICER_BY)
        self._stdin = cast(IO[bytes], self._process.stdin).fileno()
        os.set_blocking(self._stdin, False)
        self._unsent = bytearray()
        self._unfinished = {"stdout": bytearray(), "stderr": bytearray()}
        self._selector = selectors.DefaultSelector()
        for stream in self._unfinished:
            self._selector.register(getattr(self._process, stream), selectors.EVENT_READ, stream)
        self.exit_status: int | None = None  # set once it has exited and all its output is read

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *error: Any) -> None:
        if self.exit_status is None:
            self.send_signal(signal.SIGKILL)
        self._selector.close()
        self._process.__exit__(*error)

    def send(self, message: dict[str, Any]) -> None:
        self._unsent += json.dumps(message).encode() + b"\n"
        self._write()

    def send_signal(self, number: signal.Signals) -> None:
        """Signals the child and whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def read(self, timeout: float) -> list[tuple[str, bytes]]:
        """The lines that arrive within `timeout`, each with its stream's name."""
        self._write()
        if not self._selector.get_map():
            with suppress(subprocess.TimeoutExpired):
                self.exit_status = self._process.wait(timeout)
            return []
        if self._process.poll() is not None:
            self.send_signal(signal.SIGKILL)  # what it left behind would hold the pipes open
        ready = self._selector.select(0.002 if self._unsent else timeout)
        return [(key.data, line) for key, _ in ready for line in self._read_lines(key)]

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._stdin, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()

    def _read_lines(self, key: selectors.SelectorKey) -> list[bytes]:
        chunk = os.read(key.fd, 65536)
        unfinished = self._unfinished[key.data]
        unfinished += chunk
        if not chunk:
            self._selector.unregister(key.fileobj)
        if chunk and len(unfinished) < MAX_LINE_BYTES:
            end = unfinished.rfind(b"\n", -len(chunk)) + 1
        else:
            end = len(unfinished)
        lines = bytes(unfinished[:end]).splitlines()
        del unfinished[:end]
        return lines
