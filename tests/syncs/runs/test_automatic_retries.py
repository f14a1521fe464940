"""A sync that fails for a passing cause tries again by itself."""

from datetime import timedelta

import pytest
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.lanes import wait_reason
from syncs.models import OpenFailure, SyncRun
from tests.site.setup import (
    RELEASE,
    add_cluster,
    add_plan,
    hand_out,
    lapse,
    start_plan,
    sync_release,
    worked,
)
from tests.support import images
from tests.syncs.shipping import API, build, result, sync


@pytest.fixture(autouse=True)
def retrying(settings, monkeypatch):
    """A retry is due only when the test says so."""
    settings.SYNC_RETRY_SECONDS = 300
    monkeypatch.setattr("syncs.runs.retries.FIRST_DELAY", 60)


def try_again(run):
    lapse(run)
    return worked(run)


def test_a_destination_that_comes_back_gets_the_digests_first_chosen(east, west, prod, api):
    call = api("Operator")
    west.stop()
    run = sync(call, **RELEASE | {"dst_region": ["west", "prod"]})
    assert (run.status, run.copied, run.failed, hand_out()) == ("waiting", 3, 3, None)
    assert west.host in run.message
    add_cluster()
    assert wait_reason(run).startswith("The next try is at")
    assert not OpenFailure.objects.exists()
    assert sync(call, images=[f"{API}:v1 -> :stable"], dst_region="prod").status == "succeeded"
    build(east, "pushed meanwhile")
    with west:
        assert (try_again(run).status, run.attempts, run.copied) == ("succeeded", 2, 6)
        west.assert_whole(API, "v1", east.release[API].digest)


@pytest.mark.parametrize("body", [RELEASE, {"images": [f"{API}:v1"]}])
def test_a_source_that_comes_back_is_selected_from(east, west, api, body):
    east.stop()
    run = sync(api("Operator"), **body)
    assert run.status == "waiting"
    with east:
        assert (try_again(run).status, run.failed) == ("succeeded", 0)
    assert west.digest(API, "v1") == east.release[API].digest


def test_a_retry_replaces_nothing_that_it_did_not_see(east, west):
    west.stop()
    run = sync_release()
    with west:
        hotfix = west.push(API, "v1", images.image("hotfix"))
        assert (try_again(run).status, result(run).cause) == ("failed", "conflict")
        assert west.digest(API, "v1") == hotfix.digest


@pytest.mark.parametrize("clock", ["failing_since", "times_out_at"])
def test_it_gives_up_after_five_minutes_or_at_the_timeout(east, west, clock):
    west.stop()
    run = sync_release()
    SyncRun.objects.update(**{clock: timezone.now() - timedelta(seconds=300)})
    assert (try_again(run).status, run.attempts) == ("failed", 2)
    assert run.may_be_retried


def test_a_retry_does_not_forget_what_the_first_region_still_lacks(east, west, prod):
    west.stop()
    run = worked(start_plan(add_plan(to=["west", "prod"], repositories="api, gone", in_order=True)))
    with west:
        assert (try_again(run).status, run.copied, run.skipped) == ("failed", 1, 1)
    assert not prod.writes()


def test_it_can_be_cancelled_while_it_waits(east, west):
    west.stop()
    run = sync_release()
    queue.cancel(run.pk, "operator")
    assert (worked(run).status, result(run).cause) == ("cancelled", "transient")


def test_a_lasting_cause_fails_at_once(east, west):
    run = sync_release(source_version="9")
    assert (run.status, run.attempts) == ("failed", 1)
