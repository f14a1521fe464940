"""What is too much for one transaction is written in steps, and is safe if they are cut short."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django_q.models import OrmQ

from portal.jobs import queue
from portal.jobs.models import Batch
from syncs.models import ImageResult, SyncRun
from syncs.runs.follow_ups import confirm, run_again
from syncs.runs.submit import submit
from tests.site.setup import COMMAND, add_plan, hand_out, start_plan, start_preview, work, worked


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr("syncs.runs.pinned.ROWS_A_STEP", 2)
    monkeypatch.setattr("syncs.runs.unchanged.ROWS_A_STEP", 2)
    monkeypatch.setattr("portal.jobs.queue.CANCELLED_AT_ONCE", 1)


@pytest.fixture
def steps(django_capture_on_commit_callbacks):
    """`with steps():` runs those of the block at its end. Without it, they are never run."""
    return lambda: django_capture_on_commit_callbacks(execute=True)


@pytest.fixture
def preview(east, west):
    return worked(start_preview(add_plan()))


def test_a_large_confirmation_starts_once_all_its_images_are_stored(preview, steps):
    with steps():
        run = confirm(preview, COMMAND)
        assert hand_out() is None
    assert run.images.filter(pinned=True).count() == 3
    assert (worked(run).status, run.copied, run.selected) == ("succeeded", 3, True)


def test_one_whose_images_were_never_stored_fails_and_can_be_run_again(preview, west):
    run = confirm(preview, COMMAND)
    OrmQ.objects.update(lock=None)
    assert (worked(run).status, run.may_be_retried) == ("failed", False)
    assert "stopped while it stored" in run.message
    assert not west.writes()
    assert worked(run_again(run, COMMAND)).copied == 3


def test_one_that_is_cancelled_meanwhile_gets_no_more_rows(preview, steps):
    with steps():
        run = confirm(preview, COMMAND)
        queue.cancel(run.pk, "ann")
    assert not run.images.exists()


def test_a_large_run_that_changed_nothing_keeps_no_rows(east, west, steps):
    worked(start_plan(plan := add_plan()))
    with steps():
        run = worked(start_plan(plan))
    assert (run.results().count(), ImageResult.objects.count()) == (3, 3)


@pytest.mark.parametrize("cut_short", [False, True])
def test_every_later_step_of_a_long_batch_is_cancelled(east, west, steps, cut_short):
    first, *_ = submit([add_plan().request()] * 4, COMMAND, Batch(in_order=True))
    if cut_short:
        queue.cancel(first.pk, "ann")
        assert hand_out() is None
        OrmQ.objects.update(lock=None)
        work()
    else:
        with steps():
            queue.cancel(first.pk, "ann")
    assert list(SyncRun.objects.values_list("status", flat=True)) == ["cancelled"] * 4
    assert not west.writes()


def test_a_batch_holds_the_lock_for_one_query_a_run(regions):
    request = add_plan().request()
    with CaptureQueriesContext(connection) as queries:
        submit([request] * 200, COMMAND, Batch())
    statements = [query["sql"] for query in queries]
    began = next(n for n, sql in enumerate(statements) if sql.startswith("SAVEPOINT"))
    assert len(statements[began:]) < 250
