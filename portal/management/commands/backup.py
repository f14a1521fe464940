from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, connection

from portal.server.backup import back_up


class Command(BaseCommand):
    help = "Copies the data directory, SQLite database included, while the portal runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER", help="must not exist yet")

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("Back up PostgreSQL with pg_dump, and keep the encryption key.")
        if not connection.introspection.table_names():
            raise CommandError(f"{settings.DATA_DIR} holds no site. Set TRANSSHIP_DATA_DIR.")
        if folder.resolve().is_relative_to(settings.DATA_DIR):
            raise CommandError("Choose a folder outside the data directory.")
        try:
            back_up(folder)
        except (OSError, DatabaseError) as error:
            raise CommandError(f"Cannot back up to {folder}: {error}") from error
        self.stdout.write(f"Backed up. To restore, serve with TRANSSHIP_DATA_DIR={folder}")
