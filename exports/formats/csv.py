"""CSV as Excel opens it: UTF-8 with a byte order mark, and no text that runs as a formula."""

import csv
import io
import re
from collections.abc import Sequence
from typing import IO, Any

from exports.formats.cells import cell_columns, headings
from exports.tables import Kind, Table

# An apostrophe of the text's own gets another, so that dropping the first gives the text back.
NEEDS_APOSTROPHE = re.compile(r"['\t\r\n]|[\s\x00-\x1f]*[-=+@\uff0d\uff1d\uff0b\uff20]")


def write(table: Table, file: IO[bytes]) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(headings(table))
    for columns in cell_columns(table):
        for number, column in enumerate(table.columns):
            if column.kind is Kind.TIME:
                columns[number] = [time and time.isoformat(" ")[:19] for time in columns[number]]
            elif column.kind in (Kind.TEXT, Kind.DATA):
                columns[number] = _inert(columns[number])
        writer.writerows(zip(*columns, strict=True))
    text.detach()


def _inert(texts: Sequence[Any]) -> Sequence[Any]:
    risky = NEEDS_APOSTROPHE.match
    return [f"'{text}" if text and risky(text) else text for text in texts]
