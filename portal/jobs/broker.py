"""django-q2's ORM broker, with leases: a run holds its lock only while its worker renews it."""

import logging
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import Error, connection
from django.db.models import Count, F, Max, Q, Sum
from django.db.models.functions import Now
from django.db.models.lookups import GreaterThan
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ

from portal.jobs import queue
from portal.jobs.kinds import Verdict
from portal.jobs.models import Pause, Status, TaskRun
from portal.jobs.paths import PathSet

logger = logging.getLogger(__name__)
# Workers that waited as long for the database could not renew their leases. Those that are alive
# get a moment to say so, which costs their runs no attempt.
LONG_WAIT, GRACE = 0.5, 2  # seconds
LONG_QUEUE = 300  # entries, past which a look costs enough to take it half as often


def extend_lease(entry: Q) -> bool:
    expiry = Now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)
    return bool(OrmQ.objects.filter(entry).update(lock=expiry))


class LeaseBroker(ORM):  # type: ignore[misc]
    cluster_id: uuid.UUID | None = None
    _stalled: object = None  # the state of the queue when nothing in it could start
    _reclaim_from = 0.0
    _length = 0

    def dequeue(self) -> list[tuple[int, str]]:
        try:
            # Looks first without the lock, so that an idle lane writes nothing.
            if self._is_any_due():
                asked = time.monotonic()
                with queue.locked():
                    if time.monotonic() - asked > LONG_WAIT:
                        self._reclaim_from = time.monotonic() + GRACE
                    if leased := self._lease_next():
                        return leased
        except Error as error:
            logger.warning("The %s lane cannot reach the database: %s", self.list_key, error)
            connection.close()
            time.sleep(1)
        time.sleep(Conf.POLL * (2 if self._length > LONG_QUEUE else 1))
        return []

    def acknowledge(self, task_id: int) -> None:
        """Does nothing: a message goes in the transaction that stores its run's outcome."""

    fail = acknowledge

    def _lease_next(self) -> list[tuple[int, str]]:
        for run_id in self._due():
            run = TaskRun.objects.select_for_update().get(pk=run_id)
            if run.lease_token:
                self._reclaim(run)
                return []
            run.lease_token, run.cluster = uuid.uuid4().hex, self.cluster_id
            run.save(update_fields=["lease_token", "cluster"])
            extend_lease(Q(taskrun=run))
            # Signed afresh, so that a change of SECRET_KEY loses no waiting job.
            return [(run.pk, queue.message_for(run.pk, run.lease_token))]
        return []

    def _reclaim(self, run: TaskRun) -> None:
        if run.is_leased() or time.monotonic() < self._reclaim_from:
            return
        if run.status == Status.RUNNING:
            queue.settle(run, queue.crashed(run, "its worker died or lost the database"))
        else:
            queue.settle(run, Verdict(Status.WAITING, "No worker took it up; trying again."))

    def _is_any_due(self) -> bool:
        """Compares the paths of waiting runs only when something in the queue has changed."""
        lane, live = self.list_key, Q(lock__gt=Now())
        entries = OrmQ.objects.filter(key=lane).aggregate(
            all=Count("pk"), last=Max("pk"), locked=Count("lock"), live=Sum("pk", filter=live)
        )
        self._length = entries["all"]
        if not self._length:
            return False
        leased = list(TaskRun.objects.leased().order_by("pk").values_list("pk", "locked_paths"))
        state = entries, leased, Pause.objects.filter(lane=lane).exists()
        if state != self._stalled:
            self._stalled = None if any(self._due()) else state
        return not self._stalled

    def _due(self) -> Iterator[int]:
        """Runs whose lease has lapsed; then those that may start now, oldest first."""
        lane = self.list_key
        locked = GreaterThan(F("queue_entry__lock"), Now())  # by a lease, or until a retry is due
        runs = list(TaskRun.objects.queued(lane).values_list("pk", "lease_token", locked))
        yield from (pk for pk, lease_token, is_locked in runs if lease_token and not is_locked)
        free = {pk for pk, lease_token, is_locked in runs if not (lease_token or is_locked)}
        busy = sum(bool(lease_token) for _, lease_token, _ in runs)
        if not free or busy >= settings.JOB_LANES[lane] or Pause.objects.filter(lane=lane):
            return
        earlier = PathSet()
        for pk, locked_paths in TaskRun.objects.in_line(lane).values_list("pk", "locked_paths"):
            if pk in free and not earlier.overlap(locked_paths):
                yield pk
            earlier.add(locked_paths)
