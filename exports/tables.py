"""What a file format is given: columns, and rows a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from enum import Enum, auto
from typing import Any

Row = tuple[Any, ...]
Converter = Callable[[Sequence[Any]], Sequence[Any]]  # one column of one chunk


class Kind(Enum):
    TEXT = auto()
    NUMBER = auto()  # or a truth value
    TIME = auto()
    SPAN = auto()  # a timedelta, written as seconds
    DATA = auto()  # JSON


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    kind: Kind = Kind.TEXT
    source: Any = None  # a field's path or an expression; by default the key
    width: int = 14  # characters


@dataclass(frozen=True)
class Table:
    """Its first column is the time by which rows are filtered."""

    name: str
    columns: Sequence[Column]
    zone: tzinfo
    most_rows: int
    chunks: Iterable[Sequence[Row]]

    def converted(self, converters: Mapping[Kind, Converter]) -> Iterator[list[Sequence[Any]]]:
        """Each chunk as a list of columns: a call a column is far quicker than a call a cell."""
        converters = {Kind.SPAN: _seconds, Kind.TIME: self._local_times, **converters}
        for chunk in filter(None, self.chunks):
            yield [
                converters[column.kind](values) if column.kind in converters else values
                for column, values in zip(self.columns, zip(*chunk, strict=True), strict=True)
            ]

    def _local_times(self, times: Sequence[Any]) -> Sequence[Any]:
        zone = self.zone
        return [time and time.astimezone(zone) for time in times]


def _seconds(spans: Sequence[Any]) -> Sequence[Any]:
    return [None if span is None else round(span.total_seconds(), 3) for span in spans]
