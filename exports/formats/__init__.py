"""The file formats. Each writes a table to a file as its rows arrive."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from exports.formats import csv, jsonl, xlsx
from exports.tables import Table


@dataclass(frozen=True)
class Format:
    label: str
    content_type: str
    write: Callable[[Table, IO[bytes]], None]


FORMATS = {  # by file extension
    "xlsx": Format(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", xlsx.write
    ),
    "csv": Format("CSV", "text/csv; charset=utf-8", csv.write),
    "jsonl": Format("JSON Lines", "application/jsonl", jsonl.write),
}
