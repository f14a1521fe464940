"""Excel workbooks. The only module that knows rustpy-xlsxwriter."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from math import ceil
from typing import IO, Any

from rustpy_xlsxwriter import write_worksheets

from exports.formats.cells import cell_columns, headings
from exports.tables import Table

ROWS_A_SHEET = 1_048_575  # Excel's limit, less the header
FILTER_BUTTON = 4  # characters of a heading that it covers

Record = dict[str, Any]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A full disk makes the library panic, which is no Exception and has no class to import.
        if code := re.search(r"Os \{ code: (\d+)|\(os error (\d+)\)", str(error)):
            number = int(code[1] or code[2])
            raise OSError(number, os.strerror(number)) from None
        if "Large file option" in str(error):
            raise OSError("a sheet cannot hold over 4 GB. Export fewer days, or CSV") from None
        raise


@_plain_errors()
def write(table: Table, file: IO[bytes]) -> None:
    keys = headings(table)
    records = (
        dict(zip(keys, row))  # noqa: B905 (the check costs a tenth of the time)
        for columns in cell_columns(table)
        for row in zip(*columns, strict=True)
    )
    count = max(ceil(table.most_rows / ROWS_A_SHEET), 1)
    names = [table.name, *(f"{table.name} {number}" for number in range(2, count + 1))]
    widths = [column.width for column in table.columns] + [0]
    write_worksheets(
        [(name, _sheet(records, keys)) for name in names],
        # Given a file object, it would build the whole workbook in memory.
        f"/dev/fd/{file.fileno()}",
        freeze_panes={"general": {"row": 1}},
        autofilter={"general": True},
        bold_headers=True,
        datetime_format="yyyy-mm-dd hh:mm:ss",
        column_widths={
            "general": [
                max(width, len(key) + FILTER_BUTTON)
                for key, width in zip(keys, widths, strict=True)
            ]
        },
    )


def _sheet(records: Iterator[Record], keys: list[str]) -> Iterator[Record]:
    yield next(records, dict.fromkeys(keys))  # a blank record writes the header and no row
    yield from islice(records, ROWS_A_SHEET - 1)
