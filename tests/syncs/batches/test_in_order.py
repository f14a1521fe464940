"""Rolling out: batches that go in order, and a first region before the rest."""

import pytest

from portal.jobs import queue
from portal.jobs.lanes import wait_reason
from portal.jobs.runner import execute
from syncs.models import Credential, SyncRun
from tests.site.setup import (
    RELEASE,
    act,
    add_cluster,
    add_plan,
    hand_out,
    start_release,
    work,
    worked,
)
from tests.support import images
from tests.syncs.shipping import API, sync

STEPS = [RELEASE | {"dst_version": name} for name in "abc"]


def statuses():
    return list(SyncRun.objects.order_by("pk").values_list("status", flat=True))


def test_each_step_starts_only_when_the_one_before_has_succeeded(east, west, api):
    api("Operator")("batches", {"syncs": STEPS, "in_order": True})
    first, second, _ = SyncRun.objects.order_by("pk")
    add_cluster()
    assert wait_reason(second) == f"It starts when run {first.pk} has succeeded."
    for _ in STEPS:
        step = hand_out()
        assert hand_out() is None
        execute(*step)
    assert statuses() == ["succeeded"] * 3


def test_the_admins_action_starts_nothing_beside_a_step_that_fails(east, west, signed_in):
    plans = [add_plan("a", path="nothing"), add_plan("b"), add_plan("c", path="other")]
    act(signed_in("Operator"), "sync_until_failure", *plans)
    step = hand_out()
    assert hand_out() is None
    execute(*step)
    assert statuses() == ["failed", "cancelled", "cancelled"]
    assert not west.writes()


def test_a_step_whose_turn_has_not_come_holds_up_no_other_run(east, west, api):
    api("Operator")("batches", {"syncs": STEPS, "in_order": True})
    first, other = hand_out(), start_release(dst_version="b")
    assert hand_out()[0] == other.pk
    execute(*first)
    assert hand_out() is None  # the second step writes what the other run is writing


def test_a_cancelled_step_takes_the_later_ones_with_it(east, west, api):
    runs = api("Operator")("batches", {"syncs": STEPS, "in_order": True}).json()["runs"]
    queue.cancel(runs[1]["id"], "operator")
    work()
    assert statuses() == ["succeeded", "cancelled", "cancelled"]


@pytest.mark.parametrize("previewed", [False, True])
def test_the_other_regions_get_nothing_until_the_first_has_everything(
    east, west, prod, api, previewed
):
    call, credential = api("Operator"), Credential.objects.get(name="west")
    prod.push(API, "v1", images.image("the last release"))
    prod.forget_requests()
    body = RELEASE | {"dst_region": ["west", "prod"], "in_order": True, "dry_run": previewed}
    Credential.objects.filter(pk=credential.pk).update(username="nobody")
    run = sync(call, **body)
    if previewed:
        run = worked(SyncRun.objects.get(pk=call(f"runs/{run.pk}/confirm", {}).json()["id"]))
    assert (run.status, run.failed, run.skipped) == ("failed", 3, 3)
    assert "Held back 3 images" in run.message
    assert not prod.writes()
    credential.save()
    retry = worked(SyncRun.objects.get(pk=call(f"runs/{run.pk}/retry", {}).json()["id"]))
    assert (retry.status, retry.copied) == ("succeeded", 6)
