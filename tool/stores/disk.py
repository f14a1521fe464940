"""Atomic file writes, and the conversion of OSError to the tool's errors."""

import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from tool.errors import ContentError, NotFoundError, StoreError

DRAFT_PREFIX = ".draft-"
SECONDS_TO_LOCK = 60  # a draft that is empty and younger may be about to be locked


@contextmanager
def disk_errors(purpose: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = NotFoundError if isinstance(error, FileNotFoundError) else StoreError
        raise kind(f"{error.strerror}.").during(purpose) from None
    except ContentError as error:
        raise error.during(purpose) from None


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(path.parent)
    draft = path.with_name(DRAFT_PREFIX + secrets.token_hex(8))
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # where files can't be locked, no draft is removed either
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    """Writes a file atomically. It blocks on fsync, so call it in a thread."""
    with new_file(path) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@cache  # once for each folder
def _remove_abandoned_drafts(folder: Path) -> None:
    """A writer locks its draft, and the kernel unlocks it if the writer is killed."""
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        with suppress(OSError), draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            status = os.fstat(file.fileno())
            if status.st_size or status.st_mtime < time.time() - SECONDS_TO_LOCK:
                draft.unlink()
