"""Real syncs that are killed or cancelled on real clusters."""

import time

import pytest

from portal.jobs.models import TaskRun
from portal.jobs.pages import cancel_as
from syncs.models import SyncRun
from tests.site.server import is_alive, kill
from tests.site.setup import (
    add_plan,
    add_region,
    finished,
    lapse,
    make_user,
    start_plan,
    start_release,
)
from tests.support import images
from tests.support.waiting import wait_for


@pytest.fixture
def big(east):
    return east.push("shop/1.4/big", "v1", images.image("big", [images.layer("big", 10_000_000)]))


@pytest.fixture
def slow_west(start_registry, start_relay):
    server = start_registry(auth="basic", relay=start_relay(round_trip=0, bandwidth=2_000_000))
    add_region("west", server)
    return server


def wait_until_only_big_is_left(run):
    wait_for(SyncRun.objects.filter(pk=run.pk, copied=3).exists)
    assert TaskRun.objects.get(pk=run.pk).status == "running"


def test_a_worker_killed_halfway_through_a_blob(start_server, east, big, slow_west):
    server = start_server("workers", "sync")
    run = start_release()
    wait_until_only_big_is_left(run)
    [tool] = server.pids("tool --job")
    kill(*server.pids("processing"))
    east.push("shop/1.4/big", "v1", images.image("moved meanwhile"))
    wait_for(lambda: not is_alive(tool))
    lapse(run)
    assert (finished(run).status, run.attempts, run.copied) == ("succeeded", 2, 4)
    assert (run.progress["done"], run.progress["total"]) == (4, 4)
    assert run.progress["bytes_done"] == run.bytes_sent >= big.blobs[-1].size
    slow_west.assert_whole("shop/1.4/big", "v1", big.digest)
    uploads = slow_west.uploads()
    assert len(uploads) == len(set(uploads))


def test_cancel_during_a_slow_layer_ends_the_traffic_and_tags_nothing(start_server, big, slow_west):
    server = start_server("workers", "sync")
    run = start_release()
    wait_until_only_big_is_left(run)
    cancel_as(make_user("Operator"), run)
    assert (finished(run).status, run.cancelled_by) == ("cancelled", "operator")
    assert server.pids("tool --job") == []
    assert (run.copied, run.failed, run.skipped) == (3, 0, 1)
    assert run.progress["bytes_total"] > 10_000_000 > run.progress["bytes_done"]

    def link_is_quiet():
        before = slow_west.relay.traffic()
        time.sleep(0.3)
        return slow_west.relay.traffic() == before

    wait_for(link_is_quiet)
    assert slow_west.tags("shop/1.4/big") == []


def test_after_a_cancel_the_record_matches_the_registry(start_server, east, slow_west):
    for number in range(150):
        east.push("many/app", f"v{number}", images.image(number))
    start_server("workers", "sync", "short")
    run = start_plan(add_plan(path="many"))
    wait_for(SyncRun.objects.filter(pk=run.pk, copied__gt=0).exists)
    cancel_as(make_user("Operator"), run)
    wait_for(lambda: not finished(run).unsettled)
    copied = run.images.filter(outcome="copied").values_list("destination", flat=True)
    assert sorted(each.rpartition(":")[2] for each in copied) == sorted(slow_west.tags("many/app"))
    assert (run.copied + run.skipped, run.failed) == (150, 0)


def test_a_slow_region_holds_up_only_itself(
    start_server, east, big, west, start_registry, start_relay
):
    add_region("cn", start_registry(relay=start_relay(round_trip=0, bandwidth=20_000)))
    start_server("workers", "sync")
    both = start_release(dst_region="west cn")
    hotfix, behind_it = start_release(), start_release(dst_region="cn")
    assert finished(hotfix).status == "succeeded"
    statuses = TaskRun.objects.filter(pk__in=[both.pk, behind_it.pk]).order_by("pk")
    assert [run.status for run in statuses] == ["running", "waiting"]
