"""Waiting costs next to nothing, and waiting for our own lock costs no attempt."""

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from portal.jobs.broker import LeaseBroker
from portal.jobs.models import TaskRun
from tests.portal.jobs.scripts import pids_of, submit_held, submit_script
from tests.site.server import is_alive
from tests.site.setup import finished
from tests.support.waiting import wait_for


def test_the_paths_of_waiting_runs_are_read_again_only_after_a_change(db):
    first, second, _ = (submit_script(locked_paths=["west/shop"]) for _ in range(3))
    broker = LeaseBroker("sync")
    assert [run_id for run_id, _ in broker.dequeue() + broker.dequeue()] == [first.pk]
    with CaptureQueriesContext(connection) as queries:
        assert broker.dequeue() == []
    assert len(queries) == 3  # the queue's totals, the running runs, and whether it is paused
    TaskRun.objects.filter(pk=first.pk).update(locked_paths=[])
    assert broker.dequeue()[0][0] == second.pk


def test_a_write_lock_that_outlasts_a_lease_costs_no_attempt(start_server, gate):
    start_server("workers", "sync", TRANSSHIP_LEASE_SECONDS=3)
    run = submit_held(gate)
    child, _ = pids_of(run)
    with transaction.atomic():  # on PostgreSQL, renewing a lease needs no lock of ours
        if connection.vendor == "sqlite":
            wait_for(lambda: not is_alive(child))
    gate.touch()
    assert (finished(run).status, run.crashes) == ("succeeded", 0)
