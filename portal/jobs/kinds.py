"""How a worker runs each kind of job. settings.JOB_KINDS lists the kinds."""

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from django.conf import settings
from django.utils.module_loading import import_string

from portal.jobs.models import Status, TaskRun

Event = TypeVar("Event")


class CannotStart(Exception):
    """Fails the run with this message before a child process is started."""


@dataclass(frozen=True)
class Verdict:
    """How an attempt ended. WAITING asks for another attempt, after `delay` seconds."""

    status: Status
    message: str
    delay: float = 0
    concluded: bool = False  # the child got to its end
    hold: bool = False  # it waits outside the queue, locking no path, until it is released

    @classmethod
    def of_exit(cls, exit_status: int, message: str) -> "Verdict":
        return cls(Status.SUCCEEDED if exit_status == 0 else Status.FAILED, message)


class Job(Generic[Event]):
    """A job runs as a child process, which reads one line of JSON and prints events.

    It may be started more than once, though never twice at a time, so it must be safe to repeat.
    The methods run inside short transactions: slow work belongs in the child.
    """

    lane: ClassVar[str]
    command: ClassVar[list[str]]

    def __init__(self, run: TaskRun) -> None:
        self.run = run

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def seconds_allowed(self) -> float:
        """How long the attempt that is starting may take."""
        return self.run.timeout

    def prepare(self) -> dict[str, Any]:
        """The child's instructions for a new attempt. They go over a pipe and may hold secrets."""
        raise NotImplementedError

    def parse_event(self, fields: dict[str, Any]) -> Event:
        """Gives one of the child's JSON objects its type."""
        raise NotImplementedError

    def record(self, events: list[Event]) -> None:
        """Stores the results that the child reported."""

    def conclude(self, finished: Any, exit_status: int) -> Verdict:
        """Judges an attempt by the child's `finished` event."""
        raise NotImplementedError

    def on_finished(self, concluded: bool) -> None:
        """Runs in the transaction that ends the run, however it ends.

        `concluded` is false if the child never got to its end: it was cancelled, say, or crashed.
        """


def job_for(run: TaskRun) -> Job[Any]:
    kind: type[Job[Any]] = import_string(settings.JOB_KINDS[run.kind])
    return kind(run)
