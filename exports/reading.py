"""Reads any number of rows in constant memory, with no long transaction."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

from django.db.models import Q, QuerySet

from exports.tables import Column, Row

CHUNK = 1000


class Reader:
    """Notes the keys of the rows that match now, then fetches those rows a chunk at a time.

    So the filter runs once, however costly it is, and a log that is still growing has an end.
    """

    def __init__(self, matching: QuerySet[Any], spool: IO[bytes]) -> None:
        self._all = matching.model._default_manager.order_by("pk")
        self._spool = spool
        self.total = self.done = 0
        keys = matching.order_by("pk").values_list("pk", flat=True).iterator(20 * CHUNK)
        while chunk := array("q", islice(keys, CHUNK)):
            spool.write(chunk)
            self.total += len(chunk)

    def chunks(self, columns: Sequence[Column], report: Callable[[], None]) -> Iterator[list[Row]]:
        rows = self._all.values_list(*(column.source or column.key for column in columns))
        self._spool.seek(0)
        while keys := array("q", self._spool.read(CHUNK * array("q").itemsize)):
            unbroken = keys[-1] - keys[0] + 1 == len(keys)
            wanted = Q(pk__gte=keys[0], pk__lte=keys[-1]) if unbroken else Q(pk__in=keys)
            chunk = list(rows.filter(wanted))
            self.done += len(chunk)
            yield chunk
            report()
