"""Every change of a run's place in the queue: submit, finish, requeue, cancel."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import OrmQ
from django_q.signing import SignedPackage

from portal.audit.trail import record
from portal.jobs.kinds import Verdict
from portal.jobs.models import Batch, Level, Status, TaskRun, Trigger

MAX_CRASHES = 3
ADVISORY_LOCK = 0x7473_7071  # any number that nothing else in the database uses

Run = TypeVar("Run", bound=TaskRun)


class Refused(Exception):
    """Nothing was stored."""


class QueueFull(Refused):
    pass


class KeyReused(Refused):
    pass


@dataclass(frozen=True)
class Caller:
    """Who asks, and by which route. Schedules and commands on the host have no user."""

    user: User | None
    trigger: Trigger

    def require(self, permission: str, to: str) -> None:
        if self.user:
            require(self.user, permission, to)


def require(user: User, permission: str, to: str) -> None:
    if not user.has_perm(permission):
        raise PermissionDenied(f"Your role does not let you {to}.")


@contextmanager
def locked() -> Iterator[None]:
    """A transaction in which no other process, on any host, changes the queue."""
    with transaction.atomic():  # on SQLite, the write lock is that already
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield


def message_for(run_id: int, lease_token: str = "") -> str:
    """The signed django-q2 task that runs a job."""
    task: dict[str, Any] = {
        "id": lease_token,
        "name": f"run {run_id}",
        "func": "portal.jobs.runner.execute",
        "args": (run_id, lease_token),
        "kwargs": {},
        "started": timezone.now(),
    }
    return str(SignedPackage.dumps(task))


def submit(run: Run, caller: Caller) -> Run:
    return submit_all([run], caller)[0]


def submit_all(runs: Sequence[Run], caller: Caller, batch: Batch | None = None) -> list[Run]:
    """Stores new runs with their messages: all of them or none.

    Where a run's key is already known, the earlier run is returned in its place.
    """
    with locked():
        accepted = [_earlier(run) or _enqueue(run, caller, batch) for run in runs]
        if batch and any(not run.batch or run.batch != accepted[0].batch for run in accepted):
            raise KeyReused("Some of these keys belong to runs that are not of this batch.")
        if caller.trigger != Trigger.SYSTEM:  # what follows from an accepted job is never refused
            _check_room([run for run in runs if run.pk])
    return accepted


def _earlier(run: Run) -> Run | None:
    earlier: Run | None = type(run).objects.filter(key=run.key).first() if run.key else None
    if earlier and earlier.title != run.title:
        raise KeyReused(f"That key already belongs to run {earlier.pk}, {earlier.title}.")
    return earlier


def _enqueue(run: Run, caller: Caller, batch: Batch | None) -> Run:
    if batch and not batch.pk:
        batch.save()
    run.batch, run.trigger = batch, caller.trigger
    if caller.user:
        run.actor, run.actor_id = caller.user.username, caller.user.pk
    run.queue_entry = OrmQ.objects.create(key=run.job.lane)
    run.save()
    OrmQ.objects.filter(taskrun=run).update(payload=message_for(run.pk))
    if caller.trigger != Trigger.SYSTEM:
        record(
            run.job.audited_as,
            run,
            actor=caller.user,
            details={"title": run.title, "trigger": run.trigger},
        )
    return run


def _check_room(added: list[Run]) -> None:
    limit = settings.JOB_QUEUE_LIMIT
    for lane, count in Counter(run.job.lane for run in added).items():
        waiting = (
            TaskRun.objects.queued(lane)
            .filter(lease_token="")
            .exclude(trigger=Trigger.SYSTEM)
            .count()
        )
        if waiting > limit:
            raise QueueFull(
                f"The {lane} queue is full: {waiting - count} waiting and {count} more would pass "
                f"the limit of {limit}. Nothing was stored; try again later."
            )


def note(run: TaskRun, text: str) -> None:
    """Adds a line of the portal's own to the output. The caller saves the run."""
    run.line_count += 1
    run.lines.create(number=run.line_count, level=Level.NOTE, text=text)


def settle(run: TaskRun, verdict: Verdict) -> None:
    """Ends the run's lease, and the run too unless it is to wait again. Call under `locked`."""
    if verdict.status == Status.WAITING and run.cancelled_by:
        verdict = cancelled(run)
    entry = OrmQ.objects.filter(pk=run.queue_entry_id)
    run.status, run.message, run.lease_token = verdict.status, verdict.message, ""
    run.revision += 1
    note(run, f"{verdict.status.label}: {verdict.message}")
    if verdict.status == Status.WAITING:
        entry.update(lock=Now() + timedelta(seconds=verdict.delay) if verdict.delay else None)
        run.save()
        return
    run.finished_at, run.queue_entry = timezone.now(), None
    run.save()
    entry.delete()
    run.job.on_finished()
    if run.status == Status.FAILED and run.batch and run.batch.stop_on_failure:
        for other in run.batch.runs.filter(status=Status.WAITING, attempts=0):
            _cancel(other.pk, f"its batch (run {run.pk} failed)")


def crashed(run: TaskRun, cause: str) -> Verdict:
    """Counts an attempt that was cut short, and says what comes of it."""
    run.crashes += 1
    if run.crashes >= MAX_CRASHES:
        return Verdict(Status.FAILED, f"Gave up after {MAX_CRASHES} attempts. Last time, {cause}.")
    return Verdict(Status.WAITING, f"The attempt was cut short: {cause}. It resumes by itself.")


def cancelled(run: TaskRun) -> Verdict:
    return Verdict(Status.CANCELLED, f"Cancelled by {run.cancelled_by}.")


def cancel(run: TaskRun, user: User) -> None:
    """Ends a waiting run now, and has a running one's worker end it. A finished run stays."""
    if not run.job.may_cancel(user):
        raise PermissionDenied("Your role does not let you cancel this run.")
    with locked():
        _cancel(run.pk, user.username)


def _cancel(run_id: int, by: str) -> None:
    run = TaskRun.objects.select_for_update().get(pk=run_id)
    if run.is_finished:
        return
    record("cancel", run, actor=by, details={"title": run.title})
    run.cancelled_by = run.cancelled_by or by
    if run.is_leased():
        run.save(update_fields=["cancelled_by"])
    else:
        settle(run, cancelled(run))
