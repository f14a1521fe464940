"""What a kind of job tells the runner. settings.JOB_KINDS lists the kinds."""

import os
from dataclasses import dataclass
from typing import Any, ClassVar

from django.contrib.auth.models import User
from django.http import HttpRequest

from portal.jobs.models import Status, TaskRun

Event = dict[str, Any]


class CannotStart(Exception):
    """Fails the run with this message before a child is started."""


@dataclass(frozen=True)
class Verdict:
    """How an attempt ended. WAITING asks for another, after `delay` seconds."""

    status: Status
    message: str
    delay: float = 0


class Job:
    """A job runs as a child process, which reads one line of JSON and prints events.

    It may be started more than once, though never twice at a time, so it must be safe to repeat.
    The hooks run inside short transactions: slow work belongs in the child.
    """

    label: ClassVar[str]
    lane: ClassVar[str]
    command: ClassVar[list[str]]
    template: ClassVar[str] = ""  # the run page's section for this kind's results
    results_first: ClassVar[bool] = False  # whether that section goes above the output
    buttons: ClassVar[str] = ""  # the template of what can be done next, once it has finished
    audited_as: ClassVar[str] = "start"
    unit: ClassVar[str] = ""  # what its progress counts

    def __init__(self, run: TaskRun) -> None:
        self.run = run

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def prepare(self) -> dict[str, Any]:
        """The child's instructions for a new attempt. They go over a pipe and may hold secrets."""
        raise NotImplementedError

    def record(self, events: list[Event]) -> None:
        """Stores the results that the child reported."""

    def conclude(self, closing: Event, exit_status: int) -> Verdict:
        """Judges an attempt whose child printed its closing event."""
        status = Status.SUCCEEDED if exit_status == 0 else Status.FAILED
        return Verdict(status, closing.get("error") or closing.get("text", ""))

    def on_finished(self) -> None:
        """Runs in the transaction that ends the run, however it ends."""

    def may_view(self, user: User) -> bool:
        return user.has_perm("jobs.view_taskrun")

    def may_cancel(self, user: User) -> bool:
        return user.has_perm("jobs.manage_queue") and self.may_view(user)

    def context(self, request: HttpRequest) -> dict[str, Any]:
        """What `template` needs."""
        return {}
