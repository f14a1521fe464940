from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from portal.audit.trail import record
from portal.encryption import WrongKey, reencrypt_all
from portal.jobs.models import Cluster
from portal.server import keys
from portal.server.startup import migrate


class Command(BaseCommand):
    help = "Encrypts every stored secret with a new key."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--forget-unreadable",
            action="store_true",
            help="the old key is lost: erase the secrets that need it, to be entered again",
        )

    def handle(self, *args: Any, forget_unreadable: bool, **options: Any) -> None:
        migrate()
        file = settings.DATA_DIR / "encryption.key"
        if file.exists() and keys.stored_key(file) == settings.ENCRYPTION_KEY:
            if Cluster.objects.alive().exists():
                raise CommandError("Stop the portal first: it would go on with the old key.")
            new = keys.new_key()
            # The file holds both keys meanwhile, so a crash at any point loses nothing.
            settings.ENCRYPTION_KEY = f"{new},{settings.ENCRYPTION_KEY}"
            keys.replace_key(file, settings.ENCRYPTION_KEY)
            self.reencrypt(forget_unreadable)
            keys.replace_key(file, new)
            self.stdout.write(f"The new key is in {file}. Back it up.")
        elif "," in settings.ENCRYPTION_KEY or forget_unreadable:
            self.reencrypt(forget_unreadable)
            self.stdout.write("Every secret is under the first key. Remove the others.")
        else:
            raise CommandError(
                "First set TRANSSHIP_ENCRYPTION_KEY=NEW,OLD on every host and restart it. "
                "Make NEW with: openssl rand -base64 32"
            )

    def reencrypt(self, forget_unreadable: bool) -> None:
        try:
            forgotten = reencrypt_all(forget_unreadable=forget_unreadable)
        except WrongKey as error:
            raise CommandError(f"{error} If it is lost, use --forget-unreadable.") from None
        record("rotate", "encryption key", details={"secrets forgotten": forgotten})
        if forgotten:
            self.stdout.write(f"Secrets erased, to be entered again: {forgotten}")
