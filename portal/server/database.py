"""What the portal needs to know of its database: its sessions, its errors and its schema."""

import os
import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.apps import apps
from django.db import DatabaseError, InterfaceError, OperationalError, connection, connections
from django.db.backends.signals import connection_created
from django.db.models import Field, Model
from django.dispatch import receiver

POSTGRESQL_SESSION = (
    # A host that freezes inside a transaction must not keep its locks.
    "SET idle_in_transaction_session_timeout = '20s'",
    # Starting a compiler or more processes takes longer than any page's query.
    "SET jit = off",
    "SET max_parallel_workers_per_gather = 0",
    # The default is for spinning disks, and makes it read whole tables for a few rows.
    "SET random_page_cost = 1.1",
)


@receiver(connection_created)
def set_up_session(connection: Any, **kwargs: Any) -> None:
    """Not as start-up options, which PgBouncer refuses. Any in DATABASE_URL take their place."""
    if connection.vendor == "postgresql" and "options" not in connection.settings_dict["OPTIONS"]:
        with connection.wrap_database_errors:
            connection.connection.execute("; ".join(POSTGRESQL_SESSION))


def is_outage(error: Exception) -> bool:
    """Whether waiting may help. It does not if the database refuses the statement itself."""
    cause = error.__cause__
    if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        return False
    if (getattr(cause, "sqlstate", None) or "").startswith("54"):  # past a limit of PostgreSQL
        return False
    return isinstance(error, OperationalError | InterfaceError)


def tables() -> dict[type[Model], list["Field[Any, Any]"]]:
    """The model of each table, those behind many-to-many fields included, with its columns."""
    return {
        model: [field for field in model._meta.local_fields if field.concrete]
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    }


def schema_mismatch() -> str:
    """Names a table or column that the code needs and the database lacks, or returns ""."""
    quote, reads = connection.ops.quote_name, []
    for model, fields in tables().items():
        table = quote(model._meta.db_table)
        # With the table's name, or SQLite takes an unknown column's for a string.
        columns = ", ".join(f"{table}.{quote(str(field.column))}" for field in fields)
        reads.append(f"EXISTS(SELECT {columns} FROM {table} WHERE 1 = 0)")
    try:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(reads)}")
    except DatabaseError as error:
        if is_outage(error):
            raise
        cause = str(error).partition("\n")[0]
        return f"The database does not match this version of Transship: {cause}."
    return ""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Makes queries fail if PostgreSQL is frozen, when its own timeouts are frozen too."""
    database, done = connections["default"], threading.Event()

    def hang_up_when_late() -> None:
        while not done.wait(seconds):
            # There is no open connection while one is being made, which has its own timeout.
            with (
                suppress(AttributeError, OSError, database.Database.Error),  # type: ignore[attr-defined]
                socket.socket(fileno=os.dup(database.connection.fileno())) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)

    if database.vendor == "postgresql":
        threading.Thread(target=hang_up_when_late, daemon=True).start()
    try:
        yield
    finally:
        done.set()
