"""A worker's lease on its run: the sole right to execute it and to store its results."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from portal.jobs.broker import extend_lease
from portal.jobs.models import TaskRun


class LeaseLost(Exception):
    """The run was taken back. Whatever this worker still knows of it no longer counts."""


class Lease:
    """The child ends itself after two thirds of a lease without word of a renewal. Word is given
    only within a third of a lease of asking, so the child is gone before the lease can lapse."""

    def __init__(self, run_id: int, lease_token: str) -> None:
        self.seconds: int = settings.JOB_LEASE_SECONDS
        self.run = TaskRun.objects.filter(pk=run_id, lease_token=lease_token)
        self._renewed = time.monotonic()

    @property
    def age(self) -> float:
        return time.monotonic() - self._renewed

    @contextmanager
    def holding(self) -> Iterator[TaskRun]:
        """A transaction in which the run is this worker's to write."""
        with transaction.atomic():
            if not (run := self.run.select_for_update().first()):
                raise LeaseLost
            yield run

    def renew(self) -> bool:
        """Returns whether the child may be told. A lapsed lease is never revived."""
        asked = time.monotonic()
        with self.holding() as run:
            extended = extend_lease(Q(pk=run.queue_entry_id, lock__gt=Now()))
        if not extended or time.monotonic() - asked > self.seconds / 3:
            return False
        self._renewed = asked
        return True

    def cancel_requested(self) -> bool:
        return self.run.exclude(cancelled_by="").exists()
