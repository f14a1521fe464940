"""What the formats for spreadsheets share: headings, and values that fit in a cell."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from exports.tables import Kind, Table

MAX_CELL = 32_767  # Excel's limit, in UTF-16 units
ROOM_FOR_MARK = 50
# A cell's time has no zone, and one hour a year comes twice. This tells the two apart.
OFFSET_HEADING = "UTC offset (hours)"


def headings(table: Table) -> list[str]:
    named = [
        f"{column.heading} ({table.zone})" if column.kind is Kind.TIME else column.heading
        for column in table.columns
    ]
    return [*named, OFFSET_HEADING]


def cell_columns(table: Table) -> Iterator[list[Sequence[Any]]]:
    """Each chunk's columns, under `headings`."""
    for columns in table.converted({Kind.TEXT: _fitted, Kind.DATA: _as_text}):
        offsets = [time.utcoffset() for time in columns[0]]
        hours = {offset: _hours(offset.total_seconds()) for offset in set(offsets)}
        yield [*columns, [hours[offset] for offset in offsets]]


def _hours(seconds: float) -> float:
    return seconds / 3600 if seconds % 3600 else int(seconds / 3600)


def _as_text(values: Sequence[Any]) -> Sequence[Any]:
    texts = (
        json.dumps(value, ensure_ascii=False, sort_keys=True) if value else "" for value in values
    )
    return _fitted([text.encode(errors="backslashreplace").decode() for text in texts])


def _fitted(texts: Sequence[Any]) -> Sequence[Any]:
    if max(map(len, filter(None, texts)), default=0) * 2 < MAX_CELL:
        return texts
    return [text and _cut(text) for text in texts]


def _cut(text: str) -> str:
    units = text.encode("utf-16-le")
    if len(units) // 2 < MAX_CELL:  # leaves room for CSV's apostrophe
        return text
    kept = units[: (MAX_CELL - ROOM_FOR_MARK) * 2].decode("utf-16-le", errors="ignore")
    return f"{kept} [cut: {len(text) - len(kept)} more characters]"
