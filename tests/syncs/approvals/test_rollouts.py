"""Approval, together with automatic retries and batches that go in order."""

import pytest

from portal.jobs.runner import execute
from syncs.models import SyncRun
from tests.site.setup import RELEASE, hand_out, lapse, start_release, work, worked
from tests.syncs.shipping import API, sync
from tests.syncs.teaming import Person, add_team, protect


@pytest.fixture
def approve(east, west, settings, monkeypatch):
    settings.SYNC_RETRY_SECONDS = 300
    monkeypatch.setattr("syncs.runs.retries.FIRST_DELAY", 60)
    protect(approval=True)
    add_team("release", ["rita"], to=(), approves=["west"])

    def decide(run):
        assert Person("rita").api(f"runs/{run.pk}/approve").status_code == 200
        return worked(run)

    return decide


def test_a_review_is_tried_again_and_still_asks(east, west, approve, api):
    east.stop()
    run = sync(api("Operator"), **RELEASE)
    assert (run.status, run.is_held) == ("waiting", False)
    with east:
        lapse(run)
        assert (worked(run).is_held, run.failing_since, west.writes()) == (True, None, [])
        assert approve(run).copied == 3


def test_what_a_review_could_not_select_is_never_sent_unapproved(east, west, approve, settings):
    settings.SYNC_RETRY_SECONDS = 0
    east.stop()
    run = start_release()
    execute(*hand_out())
    with east:
        assert (worked(run).status, run.attempts, west.writes()) == ("failed", 2, [])


def test_later_steps_wait_for_a_step_that_waits_for_approval(east, west, approve, api):
    first = {"source_region": "east", "dst_region": "west", "images": [f"{API}:v1"]}
    api("Operator")("batches", {"syncs": [first, first], "in_order": True})
    work()
    one, two = SyncRun.objects.order_by("pk")
    assert (one.is_held, two.attempts) == (True, 0)
    assert (approve(one).status, worked(two).status) == ("succeeded", "succeeded")
