"""Those who submit syncs. One that has no user may do only what is listed here."""

from django.contrib.auth.models import User

from portal.jobs.callers import Caller, api_caller
from portal.jobs.models import Trigger

SCHEDULER = Caller.unattended("A schedule", Trigger.SCHEDULE, "syncs.start_sync")
PUSH = Caller.unattended("A push", Trigger.PUSH, "syncs.start_sync")
HOST_COMMAND = Caller.unattended("A command on the host", Trigger.COMMAND, "syncs.start_sync")


def api_starter(user: User) -> Caller:
    """Refuses before any input is looked at, so that an error tells a reader nothing."""
    return api_caller(user, "syncs.start_sync", "start syncs")
