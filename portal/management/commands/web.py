from typing import Any

from portal.management.commands import serve
from portal.server.supervisor import Supervisor


class Command(serve.Command):
    help = "Migrates, then runs the web server alone."

    def handle(self, *args: Any, bind: str, **options: Any) -> None:
        Supervisor([], [self.web_service(bind)]).run()
