import time
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import InterfaceError, OperationalError, connection

from portal.audit.trail import record_refusal
from portal.jobs.lanes import wait_reason
from portal.jobs.models import Batch, Status, TaskRun
from portal.jobs.queue import Refused
from portal.server.startup import prepare_database
from syncs.callers import HOST_COMMAND
from syncs.models import SyncPlan
from syncs.runs.submit import submit


class Command(BaseCommand):
    help = "Queues plans as one batch."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("names", nargs="+", metavar="PLAN")
        parser.add_argument(
            "--wait", action="store_true", help="follow the batch; exit 0 only if all succeed"
        )
        parser.add_argument(
            "--stop-on-failure", action="store_true", help="then cancel what has not started"
        )
        parser.add_argument(
            "--in-order", action="store_true", help="start each when the one before has succeeded"
        )

    def handle(self, *args: Any, names: list[str], **options: Any) -> None:
        prepare_database()
        batch = Batch(stop_on_failure=options["stop_on_failure"], in_order=options["in_order"])
        try:
            submit([SyncPlan.named(name).request() for name in names], HOST_COMMAND, batch)
        except Refused as error:
            record_refusal(error)
            raise CommandError(error) from None
        except ValidationError as error:
            raise CommandError(error.message) from None
        self.stdout.write(f"{batch} is queued.")
        if options["wait"]:
            runs = self.follow(batch)
            if missed := sum(run.status != Status.SUCCEEDED for run in runs):
                raise CommandError(f"{missed} of {len(runs)} did not succeed.")

    def follow(self, batch: Batch) -> list[TaskRun]:
        """Says each change in a run's state until all have finished."""
        said: dict[int, str] = {}
        while True:
            try:
                runs = list(batch.runs.order_by("pk"))
                states = [
                    f"{run.status}. {wait_reason(run) or run.message}".strip() for run in runs
                ]
            except (OperationalError, InterfaceError):
                connection.close()
            else:
                for run, state in zip(runs, states, strict=True):
                    if said.get(run.pk) != state:
                        said[run.pk] = state
                        self.stdout.write(f"{run} ({run.title}): {state}")
                        self.stdout.flush()
                if all(run.is_finished for run in runs):
                    return runs
            time.sleep(0.3)
