"""The event with which an export's child process ends."""

from typing import NamedTuple


class ExportFinished(NamedTuple):
    text: str = ""
    error: str = ""
    interrupted: str = ""  # what cut the attempt short, so that another may succeed
    rows: int | None = None
    size: int | None = None
    sha256: str = ""
