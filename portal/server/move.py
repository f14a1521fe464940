"""Copies a whole site from an SQLite file into the PostgreSQL database of the settings."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core.management import CommandError
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import AutoField, DurationField, Field, JSONField, Model

from portal.audit.models import AuditEntry
from portal.audit.trail import record
from portal.encryption import check_key
from portal.server.database import tables
from portal.server.startup import migrate, refuse_newer

BATCH_ROWS = 5000  # libpq holds in memory all of one COPY that the server has yet to take

Report = Callable[[str], None]
Fields = list["Field[Any, Any]"]
quote = connection.ops.quote_name


def move_to_postgresql(file: Path, report: Report) -> None:
    """Copies all of it or nothing, and leaves the file as it is."""
    with _opened_alone(file) as source:
        _check_version(source)
        migrate()
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            names = ", ".join(quote(model._meta.db_table) for model in tables())
            cursor.execute(f"LOCK {names}")
            if User.objects.exists() or AuditEntry.objects.exists():
                raise CommandError("That PostgreSQL database holds a site. Create an empty one.")
            cursor.execute(f"TRUNCATE {names}")  # of what migrating put there, such as the roles
            rows = sum(_copy_table(source, *table, report) for table in tables().items())
            ContentType.objects.clear_cache()
            check_key()
            record("move", "database", details={"to": "PostgreSQL", "rows": rows})
            report("Checking the references between the tables.")
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
            cursor.execute(f"ANALYZE {names}")


@contextmanager
def _opened_alone(file: Path) -> Iterator[sqlite3.Connection]:
    """The lock keeps a portal from writing what the copy would lack."""
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, timeout=1)) as source:
        try:
            source.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise CommandError(f"Stop the portal first: {file} is in use.") from None
        yield source


def _check_version(source: sqlite3.Connection) -> None:
    applied = source.execute("SELECT app, name FROM django_migrations ORDER BY id").fetchall()
    loader = MigrationLoader(None)
    if not set(applied).issuperset(loader.graph.nodes):
        raise CommandError(
            "The SQLite database is from an older version. Upgrade it first: run "
            "`transship migrate` without DATABASE_URL."
        )
    refuse_newer(applied, loader)


def _copy_table(
    source: sqlite3.Connection, model: type[Model], fields: Fields, report: Report
) -> int:
    """Streams the values as SQLite stores them, which PostgreSQL reads as text."""
    name, table = model._meta.db_table, quote(model._meta.db_table)
    fields = [field for field in fields if not getattr(field, "generated", False)]
    columns = [quote(str(field.column)) for field in fields]
    converters = list(map(_converter, fields))
    changed = 0
    rows = source.execute(f"SELECT {', '.join(f'{table}.{c}' for c in columns)} FROM {table}")
    with connection.cursor() as cursor:
        try:
            statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN"
            while batch := rows.fetchmany(BATCH_ROWS):
                with connection.wrap_database_errors, cursor.copy(statement) as copy:
                    for row in batch:
                        values = [convert(v) for convert, v in zip(converters, row, strict=True)]
                        changed += any(
                            a != b for a, b in zip(row, values, strict=True) if type(a) is str
                        )
                        copy.write_row(values)
        except DatabaseError as error:
            cause = str(error).partition("\n")[0]  # the next lines quote the row
            raise CommandError(f"PostgreSQL refuses a row of {name}: {cause}.") from None
        (expected,) = source.execute(f"SELECT COUNT(*) FROM {table}").fetchone()
        cursor.execute(f"SELECT COUNT(*) FROM {table}")
        if (found := cursor.fetchone()[0]) != expected:
            raise CommandError(f"{name} has {expected:,} rows, but {found:,} arrived.")
        for field in fields:
            if isinstance(field, AutoField):
                _continue_sequence(source, name, str(field.column))
    note = f" ({changed:,} had a NUL character, which is now U+FFFD)" if changed else ""
    report(f"{name}: {expected:,}{note}")
    return int(expected)


def _converter(field: "Field[Any, Any]") -> Callable[[Any], Any]:
    """PostgreSQL can store no NUL character, in text or in JSON."""
    if isinstance(field, DurationField):
        return lambda value: value if value is None else timedelta(microseconds=value)
    if isinstance(field, JSONField):
        return _json_without_nul
    return lambda value: value.replace("\0", "\ufffd") if type(value) is str else value


def _json_without_nul(value: Any) -> Any:
    if type(value) is str and r"\u0000" in value:
        return re.sub(r"\\(u0000|.)", lambda m: r"\ufffd" if m[1] == "u0000" else m[0], value)
    return value


def _continue_sequence(source: sqlite3.Connection, table: str, column: str) -> None:
    """Goes on after deleted rows too, since history may still name one by its id."""
    (last,) = source.execute(
        "SELECT MAX(seq) FROM sqlite_sequence WHERE name=?", [table]
    ).fetchone()
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence(%s, %s), "
            f"GREATEST(MAX({quote(column)}), %s) + 1, false) FROM {quote(table)}",
            [quote(table), column, last or 0],
        )
