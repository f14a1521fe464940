"""Atomic file writes, and the conversion of OSError to the tool's errors."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tool.errors import ContentError, NotFoundError, StoreError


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
    draft = path.with_name(f".draft-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    """Writes a file atomically. It blocks on fsync, so call it in a thread."""
    with new_file(path) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
