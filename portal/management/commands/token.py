from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, CommandParser

from portal.models import ApiToken
from portal.startup import prepare_database


class Command(BaseCommand):
    help = "Prints a new API token, which has the user's rights."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")

    def handle(self, *args: Any, user: str, **options: Any) -> None:
        prepare_database()
        if not (owner := User.objects.filter(username=user.strip(), is_active=True).first()):
            raise CommandError(f"There is no active user named {user!r}.")
        self.stdout.write(ApiToken.issue(owner))
