from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from portal.jobs.cluster import lane_services
from portal.server import startup, web
from portal.server.supervisor import Service, Supervisor


class Command(BaseCommand):
    help = "Migrates, then runs the web server and the workers."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="default: %(default)s"
        )

    def handle(self, *args: Any, bind: str, **options: Any) -> None:
        site = self.web_service(bind)
        Supervisor(lane_services(settings.JOB_LANES), [site]).run()

    def web_service(self, bind: str) -> Service:
        try:
            listener = web.listen(bind)
        except (ValueError, OSError) as error:
            raise CommandError(f"Cannot listen on {bind}: {error}") from error
        host = bind.strip().rpartition(":")[0]
        settings.ALLOWED_HOSTS.append(host)
        startup.prepare_database()
        if password := startup.create_first_user():
            self.say(f"Created user admin with password: {password}")
            self.say("It is shown only this once.")
        self.say(f"Transship is at http://{host}:{listener.getsockname()[1]}/")
        return Service("web server", lambda: web.WebServer(listener, settings.WEB_WORKERS).run())

    def say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
