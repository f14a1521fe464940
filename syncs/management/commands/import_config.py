from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from portal.server.startup import prepare_database
from syncs.config.applier import Change, Changes
from syncs.config.apply import apply
from syncs.config.importing import Conversion
from tool import config as syncer_files
from tool.errors import ConfigError
from tool.oci.reference import normalize_host
from tool.protocol.spec import JobSpec


class Command(BaseCommand):
    help = "Creates registries, credentials and plans from image-syncer's files: all, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--config", metavar="FILE", help="a file with both auth and images")
        parser.add_argument("--auth", metavar="FILE", help="the registries' accounts")
        parser.add_argument("--images", metavar="FILE", help="sources and their destinations")
        parser.add_argument(
            "--region",
            action="append",
            default=[],
            metavar="HOST=NAME",
            help="put a new registry in this region, rather than one named after its host",
        )
        parser.add_argument(
            "--plain-http",
            action="append",
            default=[],
            metavar="HOST",
            help="this host, which the file marks insecure, speaks no TLS",
        )
        answer = parser.add_mutually_exclusive_group()
        answer.add_argument("--yes", action="store_true", help="do not ask")
        answer.add_argument("--dry-run", action="store_true", help="show the changes, make none")

    def handle(self, *args: Any, yes: bool, dry_run: bool, **options: Any) -> None:
        try:
            conversion = _convert(self.stdout.write, **options)
            changes = apply(conversion.document, Path(), dry_run=True)
            self._show(changes, conversion)
            if all(change.action == "keep" for change in changes.values()):
                self.stdout.write("There is nothing to change.")
            elif dry_run:
                self.stdout.write("Dry run: nothing was changed.")
            elif yes or self._agreed():
                apply(conversion.document, Path())
                self.stdout.write("Imported.")
            else:
                raise ConfigError("Answer yes, or pass --yes, to import.")
        except ConfigError as error:
            raise CommandError(f"{error}\nNothing was changed.") from None

    def _show(self, changes: Changes, conversion: Conversion) -> None:
        for subject, change in (dict.fromkeys(conversion.kept, Change()) | changes).items():
            self.stdout.write(f"{change.action:7}{subject}")
            for note in conversion.notes.get(subject, []):
                self.stdout.write(f"{'':9}{note}")

    def _agreed(self) -> bool:
        self.stdout.flush()
        try:
            return input("Make these changes? [y/N] ").strip().lower() in ("y", "yes")
        except (EOFError, KeyboardInterrupt):
            return False


def _convert(
    warn: Callable[[str], None],
    config: str,
    auth: str,
    images: str,
    region: list[str],
    plain_http: list[str],
    **options: Any,
) -> Conversion:
    if bool(config) == bool(auth or images):
        raise ConfigError("Give --config, or else --auth and --images.")
    job = JobSpec.parse(syncer_files.read(config=config, auth=auth, images=images, warn=warn))
    if not (job.registries or job.rules or job.images):
        raise ConfigError("The files name no registry and no image.")
    pairs = [text.partition("=") for text in region]
    if not all(name.strip() for _, _, name in pairs):
        raise ConfigError("Write --region like registry.example.com=east.")
    regions = {normalize_host(host): name.strip() for host, _, name in pairs}
    prepare_database()
    return Conversion(job, regions, set(map(normalize_host, plain_http)))
