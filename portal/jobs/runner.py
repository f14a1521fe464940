"""The one function that django-q2's workers run: one attempt at one job, of any kind."""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from django.db import Error, connection
from django.db.models import F
from django.utils import timezone
from django_q.models import OrmQ

from portal.encryption import WrongKey
from portal.jobs import queue
from portal.jobs.child import Child
from portal.jobs.forksafe import Flag
from portal.jobs.kinds import CannotStart, Verdict, job_for
from portal.jobs.lease import Lease, LeaseLost
from portal.jobs.models import Status, TaskRun
from portal.jobs.output import OutputBuffer
from portal.server.database import is_outage, schema_mismatch

logger = logging.getLogger(__name__)
T = TypeVar("T")
Judge = Callable[[TaskRun], Verdict]

STORE_EVERY = 0.1  # seconds, as are the next three
CHECK_CANCEL_EVERY = 0.25
RENEW_EVERY = 1
GRACE_BEFORE_KILL = 1.5
MAX_BACKLOG = 300  # lines and events; storing more at once would hold up other writers

halt = Flag()  # stop now and requeue; each cluster puts its own here before it forks


def execute(run_id: int, lease_token: str) -> None:
    with suppress(LeaseLost):
        Attempt(Lease(run_id, lease_token)).run()


class Attempt:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.output: OutputBuffer | None = None
        self._stored_at = self._checked_at = 0.0

    def run(self) -> None:
        try:
            judge = self._attempt()
            _retry_on_outage(lambda: self._settle(judge))
        except LeaseLost:
            raise
        except Exception as error:
            reason = str(error)
            if not isinstance(error, CannotStart | WrongKey):
                logger.exception("A job failed inside the portal")
                reason = f"The portal hit a {type(error).__name__}; the workers' log has more."
            if isinstance(error, Error):
                reason = _retry_on_outage(schema_mismatch) or reason
            self._fail(reason)

    def _fail(self, reason: str) -> None:
        self.output = None
        try:
            _retry_on_outage(lambda: self._settle(lambda run: Verdict(Status.FAILED, reason)))
        except Error:
            logger.exception("A job's failure could not be stored in full")
            _retry_on_outage(lambda: _mark_failed(self.lease, reason))

    def _attempt(self) -> Judge:
        if not _retry_on_outage(self.lease.renew):
            raise LeaseLost
        run, instructions = _retry_on_outage(self._begin)
        self.output = output = OutputBuffer(run)
        job = job_for(run)
        seconds = _retry_on_outage(job.seconds_allowed)
        with Child(job.command, job.environment()) as child:
            child.send(instructions | {"lease": self.lease.seconds})
            stopped = self._watch(child, output, deadline=time.monotonic() + seconds)
            self._drain(child, output)
        # A child that got to its end has done its work, even if it was being stopped just then.
        if stopped and child.exit_status != 0:
            return stopped
        return lambda run: _judge_exit(run, child.exit_status or 0, output)

    def _begin(self) -> tuple[TaskRun, dict[str, Any]]:
        with self.lease.holding() as run:
            run.status, run.message = Status.RUNNING, ""
            run.started_at = run.started_at or timezone.now()
            run.attempts += 1
            queue.note(run, f"Attempt {run.attempts} started on {socket.gethostname()}.")
            run.save()
            return run, job_for(run).prepare()

    def _watch(self, child: Child, output: OutputBuffer, deadline: float) -> Judge | None:
        """Stores what the child prints until it ends, or returns why it must be stopped."""
        while child.exit_status is None:
            for stream, line in child.read(0.02):
                output.add(stream, line)
            output.refresh_rate()
            if halt.is_set():
                return lambda run: Verdict(Status.WAITING, "Requeued, as its workers were stopped.")
            if time.monotonic() > deadline:
                return lambda run: Verdict(Status.FAILED, f"Timed out after {run.timeout} s.")
            try:
                if self._cancel_requested():
                    return queue.cancelled
                self._renew_if_due(child)
                self._store_if_due(child, output)
            except Error as error:  # the backlog keeps; the child goes on while its lease lasts
                if not is_outage(error):
                    raise
                _reconnect_after(error)
        return None

    def _cancel_requested(self) -> bool:
        if time.monotonic() - self._checked_at < CHECK_CANCEL_EVERY:
            return False
        self._checked_at = time.monotonic()
        return self.lease.cancel_requested()

    def _renew_if_due(self, child: Child) -> None:
        if self.lease.age > min(RENEW_EVERY, self.lease.seconds / 6) and self.lease.renew():
            child.send({})

    def _store_if_due(self, child: Child, output: OutputBuffer) -> None:
        overdue = output.backlog and time.monotonic() - self._stored_at > STORE_EVERY
        if overdue or output.checkpoint is not None or output.backlog > MAX_BACKLOG:
            with self.lease.holding() as run:
                output.store(run)
            if output.checkpoint is not None and not run.cancelled_by:
                child.send({"stored": output.checkpoint})
            output.clear()
            self._stored_at = time.monotonic()

    def _drain(self, child: Child, output: OutputBuffer) -> None:
        """Ends a child that is still running, and keeps what it prints meanwhile."""
        kill_at = time.monotonic() + GRACE_BEFORE_KILL
        while child.exit_status is None:
            child.send_signal(signal.SIGTERM if time.monotonic() < kill_at else signal.SIGKILL)
            for stream, line in child.read(0.05):
                output.add(stream, line)

    def _settle(self, judge: Judge) -> None:
        with queue.locked(), self.lease.holding() as run:
            if self.output:
                self.output.store(run)
            queue.settle(run, judge(run))


def _judge_exit(run: TaskRun, exit_status: int, output: OutputBuffer) -> Verdict:
    if exit_status < 0:
        return queue.crashed(run, f"its process was killed by signal {-exit_status}")
    if exit_status == os.EX_TEMPFAIL:  # how a child says that renewals stopped
        if connection.vendor == "sqlite":  # which is never away, only locked by ourselves
            return Verdict(
                Status.WAITING, "The database was busy for too long. It resumes by itself."
            )
        return queue.crashed(run, "its worker could not renew the lease in time")
    if output.finished:
        job = job_for(run)
        return replace(job.conclude(job.parse_event(output.finished), exit_status), concluded=True)
    reason = f"Its process ended with status {exit_status} before it had finished."
    return Verdict(Status.FAILED, f"{reason} {output.last_stderr_line}".strip())


def _mark_failed(lease: Lease, reason: str) -> None:
    """Ends a run by the fewest columns, in a database that refuses what `settle` writes."""
    with queue.locked():
        entries = list(lease.run.values_list("queue_entry", flat=True))
        lease.run.update(
            status=Status.FAILED,
            message=reason,
            finished_at=timezone.now(),
            revision=F("revision") + 1,
            queue_entry=None,
            lease_token="",
        )
        OrmQ.objects.filter(pk__in=entries).delete()


def _retry_on_outage(action: Callable[[], T]) -> T:
    while True:
        try:
            return action()
        except Error as error:
            if not is_outage(error):
                raise
            if halt.is_set():
                raise LeaseLost from error
            _reconnect_after(error)


def _reconnect_after(error: Exception) -> None:
    logger.warning("Waiting for the database: %s", error)
    connection.close()
    time.sleep(0.3)
