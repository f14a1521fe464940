"""Reads each format back, with none of the code that wrote it."""

import csv
import io
import json
from tempfile import TemporaryFile

import openpyxl
from openpyxl.utils.escape import unescape

from exports.models import Export
from exports.writing import write


def written(log_type, format, zone="UTC", **filters):
    """An export's bytes, made in this process."""
    export = Export(log_type=log_type, format=format, time_zone=zone, request={"filters": filters})
    with TemporaryFile() as file:
        write(export, file, lambda reader: None)
        file.seek(0)
        return file.read()


def workbook(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def read_xlsx(content):
    rows = []
    for sheet in workbook(content):
        header, *body = sheet.values
        for row in body:
            cells = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
            rows.append(dict(zip(header, cells, strict=True)))
    return rows


def read_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), strict=True))


def read_jsonl(content):
    return [json.loads(line) for line in content.decode().splitlines()]


READERS = {"xlsx": read_xlsx, "csv": read_csv, "jsonl": read_jsonl}


def rows_of(log_type, format="jsonl", zone="UTC", **filters):
    return READERS[format](written(log_type, format, zone, **filters))
