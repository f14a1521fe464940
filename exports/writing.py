"""One attempt at an export: from the database to a temporary file, and then to the storage.

Temporary files have no name, so that even a killed attempt leaves none behind.
"""

import hashlib
import json
import time
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import IO
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone

from exports.events import ExportFinished
from exports.formats import FORMATS
from exports.logs import LOG_TYPES
from exports.models import Export
from exports.reading import Reader
from exports.selection import matching_rows
from exports.storage import storage_errors
from exports.tables import Table
from tool.protocol.events import Log, Progress
from tool.protocol.printers import print_json, print_line
from tool.units import count, format_size

REPORT_EVERY = 0.25  # seconds


def attempt(export_id: int, names: list[str]) -> int:
    """Stores the file under the last of `names`, and returns the exit status."""
    try:
        finished = _store(Export.objects.get(pk=export_id), names)
    except (OperationalError, InterfaceError) as error:
        finished = ExportFinished(interrupted=f"the database failed it ({str(error).strip()})")
    except OSError as error:
        finished = ExportFinished(
            error=f"The file could not be written: {error.strerror or error}."
        )
    except ValidationError as error:
        finished = ExportFinished(error=f"Its filters no longer hold. {' '.join(error.messages)}")
    fields = {name: value for name, value in finished._asdict().items() if value != ""}
    print_line(json.dumps({"event": "finished", **fields}))
    return 0 if finished.sha256 else 1


def write(export: Export, file: IO[bytes], report: Callable[[Reader], None]) -> int:
    """Writes the export's rows to `file`, and returns how many they were."""
    log, zone = LOG_TYPES[export.log_type], ZoneInfo(export.time_zone)
    with timezone.override(zone), TemporaryFile() as spool:
        reader = Reader(matching_rows(export), spool)
        chunks = reader.chunks(log.columns, lambda: report(reader))
        FORMATS[export.format].write(
            Table(log.label, log.columns, zone, reader.total, chunks), file
        )
    return reader.done


def _store(export: Export, names: list[str]) -> ExportFinished:
    with storage_errors():
        for name in names:  # what an earlier attempt had stored when it was killed
            default_storage.delete(name)
    with TemporaryFile() as file:
        rows = write(export, file, _Reporter())
        connection.close()
        file.seek(0)
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        size = file.tell()
        print_json(Log("Storing the file."))
        file.seek(0)
        with storage_errors():
            default_storage.save(names[-1], File(file, name=names[-1]))
    text = f"{count(rows, 'row')}, {format_size(size)}."
    return ExportFinished(text, rows=rows, size=size, sha256=sha256)


class _Reporter:
    def __init__(self) -> None:
        self._due = 0.0

    def __call__(self, reader: Reader) -> None:
        if time.monotonic() > self._due or reader.done == reader.total:
            self._due = time.monotonic() + REPORT_EVERY
            print_json(Progress(reader.done, reader.total, 0, 0, 0, 0))
