from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from portal.server.startup import prepare_database
from syncs.config.apply import apply
from tool.config import files
from tool.errors import ConfigError


class Command(BaseCommand):
    help = "Creates or updates regions, credentials, teams and plans from a file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="YAML or JSON")
        parser.add_argument("--dry-run", action="store_true", help="show the changes, make none")
        parser.add_argument("--yes", action="store_true", help="move registries between regions")

    def handle(self, *args: Any, file: Path, dry_run: bool, yes: bool, **options: Any) -> None:
        prepare_database()
        try:
            document = files.load(file)
        except ConfigError as error:
            raise CommandError(error) from None
        try:
            changes = apply(document, file.parent, dry_run=dry_run, confirmed=yes)
        except ConfigError as error:
            raise CommandError(f"{file}: {error} Nothing was changed.") from None
        for subject, change in changes.items():
            self.stdout.write(f"{change.action:7}{subject}")
            for consequence in change.consequences:
                self.stdout.write(f"{'':9}{consequence}")
        if dry_run:
            self.stdout.write("Dry run: nothing was changed.")
