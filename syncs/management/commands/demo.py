import os
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError, CommandParser
from django.db import transaction

from portal.management.commands import serve
from portal.server.startup import prepare_database
from syncs.demo.setup import TEAM_USERS, USERS, create_samples, reset_users, start_samples

REAL_DATA = (  # how the names of the variables start
    *("DATABASE_URL", "SECRET_KEY", "TRANSSHIP_ENCRYPTION_KEY"),
    *("TRANSSHIP_STORAGE", "TRANSSHIP_DATA_DIR_FILE"),
)


class Command(serve.Command):
    help = "Serves sample regions, releases and users, apart from any real data."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--folder", type=Path, default="demo-data", help="default: %(default)s")

    def handle(self, *args: Any, **options: Any) -> None:
        folder: Path = options["folder"].resolve()
        clean = {k: v for k, v in os.environ.items() if not k.startswith(REAL_DATA)}
        if folder != settings.DATA_DIR or len(clean) < len(os.environ):
            # Settings are read once, so it starts anew with nothing that names real data.
            command = [sys.executable, "-P", "-m", "portal", *sys.argv[1:]]
            os.execve(sys.executable, command, clean | {"TRANSSHIP_DATA_DIR": str(folder)})
        marker = folder / "demo"
        if not marker.exists() and (folder / "transship.sqlite3").exists():
            raise CommandError(
                f"{folder} holds data that is not the demo's. Give another --folder."
            )
        marker.touch()
        prepare_database()
        with transaction.atomic():
            is_new = not User.objects.exists()
            password = reset_users()
            if is_new:
                create_samples()
        if is_new:
            start_samples()
        self.say(f"Demo users: {', '.join([*USERS, *TEAM_USERS])}. Their password: {password}")
        super().handle(*args, **options)
