"""What happens before anything is served."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from portal.accounts.roles import ADMINISTRATOR
from portal.encryption import WrongKey, check_key

MIGRATION_LOCK = 0x7473_706D  # any number that nothing else in the database uses


def prepare_database() -> None:
    migrate()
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
            if behind or not Group.objects.exists():
                call_command("migrate", verbosity=0, interactive=False)
    except OperationalError as error:
        raise CommandError(f"Cannot use the database: {error}") from error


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
