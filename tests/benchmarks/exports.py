"""Times exports of many rows against openpyxl: python -m tests.benchmarks.exports [--postgres]

Ours is timed from the request to the finished run: queue, child process, database, checksum and
storage. openpyxl's write-only mode gets the same cells, and the time to fetch them is not counted.
"""

import argparse
import hashlib
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import django
import openpyxl

from tests.site.postgres import Postgres
from tests.support.programs import require

ZONE = "Europe/Berlin"
ROWS_A_RUN = 10_000  # far more than a zip file can notice repeating


def seed(runs):
    """Image results and output lines: one run's made here, and the others' copied from it."""
    from django.db import connection

    from portal.jobs.models import OutputLine
    from syncs.models import ImageResult
    from tests.exports.making import NOON, add_run

    run, images, lines = add_run(), [], []
    for n in range(ROWS_A_RUN):
        at = NOON + timedelta(seconds=n * 2512.345)  # across two changes of the clocks
        name = f"shop/1.{n // 50}/service-{n % 50}:v{n % 997}"
        digest = f"sha256:{hashlib.sha256(str(n).encode()).hexdigest()}"
        image = ImageResult(run=run, at=at, outcome="copied", bytes_sent=n * 7919)
        image.source_region, image.source = "east", f"registry.east.example.com/{name}"
        image.destination_region, image.destination = "west", f"registry.west.example.com/{name}"
        image.source_digest = image.digest = digest
        images.append(image)
        text = f"copied {image.destination} {digest[:19]}"
        lines.append(OutputLine(run=run, at=at, number=n, level="info", text=text))
    others = [[add_run().pk, run.pk] for _ in range(runs - 1)]
    for model, rows in ((ImageResult, images), (OutputLine, lines)):
        model.objects.bulk_create(rows, batch_size=1000)
        table, fields = model._meta.db_table, model._meta.concrete_fields
        names = ", ".join(f'"{each.column}"' for each in fields if each.name not in ("id", "run"))
        copy = f"SELECT %s, {names} FROM {table} WHERE run_id = %s ORDER BY id"
        with connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {table} (run_id, {names}) {copy}", others)


def time_ours(user, log_type, format, folder):
    """The export, its seconds, and its process's seconds of CPU and peak memory in MiB."""
    from exports.job import ExportJob
    from tests.exports.making import made

    command, peak = ExportJob.command, folder / "peak"
    ExportJob.command = [require("time"), "-f", "%U %S %M", "-o", str(peak), *command]
    began = time.monotonic()
    export = made(user, log_type, format, timezone=ZONE)
    ExportJob.command = command
    user_cpu, system_cpu, kib = map(float, peak.read_text().split())
    return export, time.monotonic() - began, user_cpu + system_cpu, kib / 1024


@contextmanager
def adding_to(spent):
    wall, cpu = time.monotonic(), time.process_time()
    yield
    spent.update(wall=time.monotonic() - wall, cpu=time.process_time() - cpu)


def time_openpyxl(log_type, folder):
    from exports.formats.cells import cell_columns, headings
    from exports.logs import LOG_TYPES
    from exports.reading import Reader
    from exports.tables import Kind, Table

    log, book = LOG_TYPES[log_type], openpyxl.Workbook(write_only=True)
    sheet, spent = book.create_sheet(), Counter()
    with tempfile.TemporaryFile() as spool:
        reader = Reader(log.filter.model.objects.all(), spool)
        chunks = reader.chunks(log.columns, lambda: None)
        table = Table(log.label, log.columns, ZoneInfo(ZONE), reader.total, chunks)
        sheet.append(headings(table))
        for columns in cell_columns(table):
            for n, column in enumerate(log.columns):
                if column.kind is Kind.TIME:
                    columns[n] = [each.replace(tzinfo=None) for each in columns[n]]
                elif column.kind is Kind.TEXT:  # we write no cell for an empty text either
                    columns[n] = [each or None for each in columns[n]]
            rows = list(zip(*columns, strict=True))
            with adding_to(spent):
                for row in rows:
                    sheet.append(row)
    with adding_to(spent):
        book.save(folder / "openpyxl.xlsx")
    return spent["wall"], spent["cpu"]


def compare(count, folder):
    from django.db import connection

    from exports.formats import FORMATS
    from portal.server.startup import prepare_database
    from tests.site.setup import make_user

    prepare_database()
    seed(count // ROWS_A_RUN)
    user = make_user("Auditor")
    print(f"{count:,} rows on {connection.vendor}; openpyxl uses lxml: {openpyxl.LXML}", flush=True)
    for log_type in ("images", "output"):
        peer, peer_cpu = time_openpyxl(log_type, folder)
        print(f"{log_type:7}{'openpyxl':9}{peer:6.1f} s{peer_cpu:6.1f} s CPU", flush=True)
        for format in FORMATS:
            export, seconds, cpu, peak = time_ours(user, log_type, format, folder)
            assert export.rows == count
            ratio = f"  {peer / seconds:.1f}x openpyxl" if format == "xlsx" else ""
            figures = f"{seconds:6.1f} s{cpu:6.1f} s CPU{peak:5.0f} MiB{export.size / 1e6:6.0f} MB"
            print(f"{log_type:7}{format:9}{figures}{ratio}", flush=True)
    connection.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="a multiple of 10,000")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="transship-bench-")))
        os.environ.update(TRANSSHIP_DATA_DIR=str(folder), DJANGO_SETTINGS_MODULE="portal.settings")
        os.environ.pop("DATABASE_URL", None)
        if options.postgres:
            port = stack.enter_context(Postgres()).port
            os.environ["DATABASE_URL"] = f"postgres://postgres@127.0.0.1:{port}/postgres"
        django.setup()
        compare(options.rows, folder)


if __name__ == "__main__":
    main()
