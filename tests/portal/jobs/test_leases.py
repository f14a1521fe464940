"""What the broker hands out, and when."""

import pytest
from django.db import transaction
from django_q.models import OrmQ

from portal.jobs.models import TaskRun
from portal.jobs.runner import execute
from tests.portal.jobs.scripts import submit_script
from tests.site.setup import finished, hand_out, lapse, worked

pytestmark = pytest.mark.django_db


def handed_out():
    return [run_id for run_id, _ in iter(hand_out, None)]


def test_runs_go_oldest_first_up_to_the_cap(settings):
    settings.JOB_LANES = {"sync": 2}
    runs = [submit_script() for _ in range(4)]
    first, second = hand_out(), hand_out()
    assert [first[0], second[0], hand_out()] == [runs[0].pk, runs[1].pk, None]
    execute(*first)
    assert handed_out() == [runs[2].pk]


def test_a_run_and_its_message_are_stored_together():
    with transaction.atomic():
        submit_script()
        transaction.set_rollback(True)
    assert not TaskRun.objects.exists()
    assert not OrmQ.objects.exists()


def test_the_message_goes_with_the_outcome():
    run = submit_script()
    assert OrmQ.objects.get() == run.queue_entry
    assert worked(run).status == "succeeded"
    assert not OrmQ.objects.exists()


def test_a_worker_whose_lease_was_taken_back_does_nothing():
    run = submit_script()
    stale = hand_out()
    lapse(run)
    fresh = hand_out()
    execute(*stale)
    run.refresh_from_db()
    assert (run.status, run.attempts) == ("waiting", 0)
    execute(*fresh)
    assert (finished(run).status, run.attempts) == ("succeeded", 1)


def test_a_lapsed_lease_is_not_revived():
    run = submit_script()
    job = hand_out()
    lapse(run)
    execute(*job)
    assert TaskRun.objects.get().attempts == 0


@pytest.mark.parametrize(
    ("earlier", "later", "waits"),
    [
        ("west/shop/1.4", "west/shop/1.4", True),
        ("west/shop", "west/shop/1.4/api", True),
        ("west/shop/1.4/api", "west", True),
        ("west/shop/1.4", "west/shop/1.40", False),
        ("west/shop/1.4", "north/shop/1.4", False),
    ],
)
def test_runs_that_write_the_same_place_go_one_after_the_other(earlier, later, waits):
    first, second = submit_script(locked_paths=[earlier]), submit_script(locked_paths=[later])
    other = submit_script(locked_paths=["south/shop"])
    assert handed_out() == [first.pk, *([] if waits else [second.pk]), other.pk]


def test_a_run_does_not_overtake_a_waiting_one_that_writes_the_same_place():
    first = submit_script(locked_paths=["a"])
    submit_script(locked_paths=["a", "b"])
    submit_script(locked_paths=["b"])
    assert handed_out() == [first.pk]
