"""Every change of a run's place in the queue: enqueue, finish, requeue, cancel."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import OrmQ
from django_q.signing import SignedPackage

from portal.accounts.tokens import token_name
from portal.audit.trail import record, record_each
from portal.jobs.callers import Caller
from portal.jobs.kinds import Verdict, job_for
from portal.jobs.models import UNFINISHED, UNTIL_ITS_TURN, Batch, Level, Status, TaskRun, Trigger
from portal.jobs.steps import SECONDS_FOR_STEPS, after_commit

MAX_CRASHES = 3
CANCELLED_AT_ONCE = 20
ADVISORY_LOCK = 0x7473_7071  # any number that nothing else in the database uses
# The limit of a lane leaves these out. Pushes share one waiting run for each plan.
NEVER_REFUSED = (Trigger.SYSTEM, Trigger.PUSH)

Run = TypeVar("Run", bound=TaskRun)


class Refused(Exception):
    """Nothing was stored."""


class QueueFull(Refused):
    pass


class KeyReused(Refused):
    pass


class Forbidden(Refused, PermissionDenied):
    """The caller lacks a grant, or a rule forbids it."""


@contextmanager
def locked() -> Iterator[None]:
    """A transaction in which no other process, on any host, changes the queue."""
    with transaction.atomic():  # on SQLite, the write lock is that already
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield


def message_for(run_id: int, lease_token: str) -> str:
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


def enqueue_all(
    runs: Sequence[Run], caller: Caller, batch: Batch | None = None, action: str = "start"
) -> list[Run]:
    """Stores new runs with their messages, all of them or none, and audits that as `action`."""
    with locked():
        _check_room(runs, caller)
        if batch and runs:
            batch.save()
        for run in runs:
            run.batch, run.trigger = batch, caller.trigger
            if caller.user:
                run.actor, run.actor_id = caller.user.username, caller.user.pk
                run.token = token_name(caller.user)
        _insert(runs, in_order=bool(batch and batch.in_order))
        if caller.trigger != Trigger.SYSTEM:
            unattended = {} if caller.user else {"trigger": caller.trigger}
            record_each(action, ((r, {"title": r.title, **unattended}) for r in runs), caller.user)
    return list(runs)


def _insert(runs: Sequence[TaskRun], *, in_order: bool) -> None:
    """A message needs no payload while it waits: the broker signs one when it hands the run out."""
    entries = OrmQ.objects.bulk_create(
        OrmQ(key=job_for(run).lane, lock=UNTIL_ITS_TURN if in_order and number else None)
        for number, run in enumerate(runs)
    )
    for run, entry in zip(runs, entries, strict=True):
        run.queue_entry = entry
    TaskRun.objects.bulk_create(runs)
    for run in runs:
        if type(run) is not TaskRun:  # bulk_create fills only the parent's table
            run.pk = run.id
            run.save_base(raw=True, force_insert=True)


def _check_room(runs: Sequence[TaskRun], caller: Caller) -> None:
    limit = settings.JOB_QUEUE_LIMIT
    lanes = Counter(job_for(run).lane for run in runs if caller.trigger not in NEVER_REFUSED)
    for lane, count in lanes.items():
        queued = TaskRun.objects.queued(lane).exclude(trigger__in=NEVER_REFUSED)
        if (waiting := queued.filter(lease_token="").count()) + count > limit:
            raise QueueFull(
                f"The {lane} queue is full: {waiting} waiting and {count} more would pass "
                f"the limit of {limit}. Nothing was stored; try again later."
            )


def delay(run: TaskRun, seconds: float) -> None:
    """Has a run that no worker holds start after this long. Call under `locked`."""
    until = Now() + timedelta(seconds=seconds) if seconds else None
    OrmQ.objects.filter(pk=run.queue_entry_id).update(lock=until)


def move_to_back(run: TaskRun) -> None:
    """Saves a run that no worker holds as the last of its lane. Call under `locked`."""
    old = OrmQ.objects.get(pk=run.queue_entry_id)
    run.queue_entry = OrmQ.objects.create(key=old.key, lock=old.lock)
    run.save()
    old.delete()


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
    if verdict.status == Status.WAITING and verdict.hold:
        run.queue_entry = None
        run.save()
        entry.delete()
        return
    if verdict.status == Status.WAITING:
        delay(run, verdict.delay)
        run.save()
        return
    run.finished_at, run.queue_entry = timezone.now(), None
    run.save()
    entry.delete()
    job_for(run).on_finished(verdict.concluded)
    if run.batch:
        _go_on_after(run, run.batch)


def _go_on_after(run: TaskRun, batch: Batch) -> None:
    """Starts or cancels the runs of its batch that depend on how this one ended."""
    if batch.in_order:
        later = batch.runs.filter(pk__gt=run.pk, status__in=UNFINISHED).order_by("pk")
        if run.status != Status.SUCCEEDED:
            _cancel_all(later, f"its batch (run {run.pk} did not succeed)")
        elif following := later.first():
            move_to_back(following)  # behind the runs that took its paths while it waited
            delay(following, 0)
    elif run.status == Status.FAILED and batch.stop_on_failure:
        unstarted = batch.runs.filter(status=Status.WAITING, attempts=0)
        _cancel_all(unstarted, f"its batch (run {run.pk} failed)")


def _cancel_all(runs: QuerySet[TaskRun], by: str) -> None:
    """Marks them all now, and ends most afterwards. Should that be cut short, workers end them."""
    if not (ids := list(runs.filter(cancelled_by="").order_by("-pk").values_list("pk", flat=True))):
        return
    TaskRun.objects.filter(pk__in=ids).update(cancelled_by=by)
    unleased = OrmQ.objects.filter(taskrun__in=ids, taskrun__lease_token="")
    unleased.update(lock=Now() + timedelta(seconds=SECONDS_FOR_STEPS))
    for run_id in ids[:CANCELLED_AT_ONCE]:
        cancel(run_id, by)
    after_commit(partial(cancel, run_id, by) for run_id in ids[CANCELLED_AT_ONCE:])


def release(run: TaskRun, message: str) -> None:
    """Puts a held run at the end of its lane, however full that is. Call under `locked`."""
    run.queue_entry = OrmQ.objects.create(key=job_for(run).lane)
    settle(run, Verdict(Status.WAITING, message))


def crashed(run: TaskRun, cause: str) -> Verdict:
    """Counts an attempt that was cut short, and says what comes of it."""
    run.crashes += 1
    if run.crashes >= MAX_CRASHES:
        return Verdict(Status.FAILED, f"Gave up after {MAX_CRASHES} attempts. Last time, {cause}.")
    return Verdict(Status.WAITING, f"The attempt was cut short: {cause}. It resumes by itself.")


def cancelled(run: TaskRun) -> Verdict:
    return Verdict(Status.CANCELLED, f"Cancelled by {run.cancelled_by}.")


def cancel(run_id: int, by: str) -> None:
    """Ends a waiting run now, and has a running one's worker end it. A finished run stays."""
    with locked():
        run = TaskRun.objects.select_for_update().get(pk=run_id)
        if run.is_finished:
            return
        record("cancel", run, actor=by, details={"title": run.title})
        run.cancelled_by = run.cancelled_by or by
        if run.is_leased():
            run.save(update_fields=["cancelled_by"])
        else:
            settle(run, cancelled(run))
