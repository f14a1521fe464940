"""JSON Lines: an object for each row, with every value whole."""

import json
from typing import IO

from exports.tables import Kind, Table

LINE_BREAKS = "\x85\u2028\u2029"  # JSON allows them raw, but some readers split lines at them


def write(table: Table, file: IO[bytes]) -> None:
    keys = [column.key for column in table.columns]
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    for columns in table.converted({}):
        for number, column in enumerate(table.columns):
            if column.kind is Kind.TIME:
                columns[number] = [time and time.isoformat() for time in columns[number]]
        rows = zip(*columns, strict=True)
        text = "".join([encode(dict(zip(keys, row, strict=True))) + "\n" for row in rows])
        for character in LINE_BREAKS:
            text = text.replace(character, f"\\u{ord(character):04x}")
        file.write(text.encode(errors="backslashreplace"))
