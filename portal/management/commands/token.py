from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, CommandParser

from portal.accounts.tokens import ApiToken
from portal.server.startup import prepare_database

MAX_DAYS = 36_500
MAX_NAME_LENGTH = 100


class Command(BaseCommand):
    help = "Prints a new API token, which has the user's rights."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--name", default="Command line", help="default: %(default)s")
        parser.add_argument("--days", type=int, help="until it expires; by default it never does")

    def handle(self, *args: Any, user: str, name: str, days: int | None, **options: Any) -> None:
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days takes 1 to {MAX_DAYS}.")
        if not 1 <= len(name := name.strip()) <= MAX_NAME_LENGTH:
            raise CommandError(f"--name takes 1 to {MAX_NAME_LENGTH} characters.")
        prepare_database()
        if not (owner := User.objects.filter(username=user.strip(), is_active=True).first()):
            raise CommandError(f"There is no active user named {user!r}.")
        self.stdout.write(ApiToken.issue(owner, name, days))
