"""State shared between forked processes, which none can leave locked by being killed."""

import fcntl
import tempfile
import time
from multiprocessing import Value
from multiprocessing.sharedctypes import RawValue
from typing import Any


class Flag:
    """Like multiprocessing's Event, with no lock at all."""

    def __init__(self) -> None:
        self._value: Any = RawValue("b", 0)

    def set(self) -> None:
        self._value.value = 1

    def is_set(self) -> bool:
        return bool(self._value.value)

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.is_set() and time.monotonic() < deadline:
            time.sleep(0.05)
        return self.is_set()


class FileLock:
    """A lock between processes that the kernel frees when its holder is killed.

    django-q2's own are semaphores: a worker killed while idle dies holding the queue's, and the
    cluster never runs another job.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (open as long as the cluster is)

    def acquire(self, *how_long: Any) -> bool:
        fcntl.lockf(self._file, fcntl.LOCK_EX)
        return True

    def release(self, *error: Any) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN)

    __enter__, __exit__ = acquire, release


def shared_value(type_code: str, value: int) -> Any:
    return Value(type_code, value, lock=FileLock())  # type: ignore[call-overload]
