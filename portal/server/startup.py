"""What happens before anything is served."""

import fcntl
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from portal.accounts.roles import ADMINISTRATOR
from portal.encryption import WrongKey, check_key
from portal.server.database import schema_mismatch

MIGRATION_LOCK = 0x7473_706D  # any number that nothing else in the database uses


def prepare_database() -> None:
    migrate()
    if mismatch := schema_mismatch():
        raise CommandError(mismatch)
    try:
        check_key()
    except WrongKey as error:
        raise CommandError(error) from None


def migrate() -> None:
    """Brings the database up to date. Any number of processes may do so at once."""
    try:
        with _migration_lock():
            executor = MigrationExecutor(connection)
            behind = executor.migration_plan(executor.loader.graph.leaf_nodes())
            if not behind:
                applied = executor.recorder.migration_qs.order_by("pk").values_list("app", "name")
                refuse_newer(list(applied), executor.loader)
            if behind or not Group.objects.exists():
                # An upgrade of a large site takes minutes, so it says how far it is.
                shown = int(bool(behind and executor.loader.applied_migrations))
                call_command("migrate", verbosity=shown, interactive=False, stdout=sys.stderr)
    except OperationalError as error:
        raise CommandError(f"Cannot use the database: {error}") from error


def refuse_newer(applied: list[tuple[str, str]], loader: MigrationLoader) -> None:
    """Takes the migrations that a database has had, in their order, with all of ours among them."""
    app, name = applied[-1]
    if (app, name) not in loader.disk_migrations:
        raise CommandError(
            f"The database is from a newer version of Transship, with {app}.{name}. "
            "Install that version, or restore a backup from before the upgrade."
        )


def create_first_user() -> str | None:
    """Creates `admin` in a database that has no users, and returns the password."""
    with _migration_lock(), transaction.atomic():
        if User.objects.exists():
            return None
        password = secrets.token_urlsafe(15)
        user = User.objects.create_superuser("admin", password=password)
        user.groups.add(Group.objects.get(name=ADMINISTRATOR))
        return password


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
