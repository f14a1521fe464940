import sqlite3
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, connection

from portal.encryption import WrongKey
from portal.server.move import move_to_postgresql


class Command(BaseCommand):
    help = "Copies a stopped site from SQLite into the empty PostgreSQL database at DATABASE_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file",
            nargs="?",
            type=Path,
            default=settings.DATA_DIR / "transship.sqlite3",
            metavar="FILE",
            help="the SQLite database; by default the one in the data directory",
        )

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the PostgreSQL database to move to.")
        if not file.is_file():
            raise CommandError(f"There is no {file}. Set TRANSSHIP_DATA_DIR.")
        try:
            move_to_postgresql(file.resolve(), self.say)
        except (CommandError, DatabaseError, WrongKey) as error:
            raise CommandError(f"Nothing was moved. {error}") from None
        except sqlite3.Error as error:
            raise CommandError(f"Nothing was moved. Cannot read {file}: {error}.") from None
        self.say(f"Moved. Start the portal with this DATABASE_URL. {file} is no longer needed.")

    def say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
