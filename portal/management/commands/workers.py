from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from portal.jobs.cluster import lane_services
from portal.server.startup import prepare_database
from portal.server.supervisor import Supervisor


class Command(BaseCommand):
    help = "Migrates, then runs the workers alone."

    def add_arguments(self, parser: CommandParser) -> None:
        known = ", ".join(settings.JOB_LANES)
        parser.add_argument("lanes", nargs="*", metavar="LANE", help=f"{known}; by default all")

    def handle(self, *args: Any, lanes: list[str], **options: Any) -> None:
        if unknown := set(lanes) - set(settings.JOB_LANES):
            known = ", ".join(settings.JOB_LANES)
            raise CommandError(f"There is no lane named {min(unknown)!r}. Lanes: {known}.")
        prepare_database()
        chosen = [lane for lane in settings.JOB_LANES if lane in lanes or not lanes]
        self.stdout.write(f"Running the workers of these lanes: {', '.join(chosen)}")
        self.stdout.flush()
        Supervisor(lane_services(chosen), []).run()
