from datetime import timedelta

import pytest
from django.utils import timezone

from portal.audit.models import AuditEntry
from portal.jobs.models import TaskRun
from syncs.models import Block, SyncRun
from syncs.models.request import Mode
from syncs.plans.schedules import fire_due
from syncs.runs.follow_ups import confirm, retry_failed, undo
from tests.site.setup import (
    COMMAND,
    add_plan,
    add_region,
    start_release,
    sync_release,
    work,
    worked,
)
from tests.syncs.shipping import API, build, result, ship, tag


@pytest.fixture
def good(east, west):
    return ship(east, "good")


@pytest.fixture
def bad(east, good):
    """It replaces api:v1, and creates extra:v1."""
    build(east, "extra", "shop/1.4/extra")
    return ship(east, "bad")


def test_it_previews_then_puts_back_and_deletes_nothing(east, west, good, bad, api):
    call = api("Operator")
    east.stop()
    preview = call(f"runs/{bad.pk}/undo", {"dry_run": True}).json()["id"]
    work()
    assert (west.digest(API, "v1"), Block.objects.count()) == (bad.build.digest, 0)
    [shown] = call(f"runs/{preview}/images").json()["results"]
    assert (shown["digest"], shown["previous_digest"]) == (good.build.digest, bad.build.digest)
    url = f"runs/{call(f'runs/{preview}/confirm', {}).json()['id']}"
    work()
    run = call(url).json()
    assert (run["status"], run["title"]) == ("succeeded", f"Undo run {bad.pk} in west")
    assert [each["source"] for each in run["left_out"]] == [f"{west.host}/shop/1.4/extra:v1"]
    west.assert_whole(API, "v1", good.build.digest)
    assert west.tags("shop/1.4/extra") == ["v1"]
    assert (tag().digest, tag().run_id, tag().state) == (good.build.digest, run["id"], "in_place")
    assert call(f"runs/{bad.pk}/undo", {}).json()["id"] == run["id"]
    assert AuditEntry.objects.get(action="undo").actor == "operator"


@pytest.mark.parametrize("lost", ["manifest", "blob"])
def test_what_was_collected_comes_from_another_region(east, west, start_registry, lost):
    add_region("north", north := start_registry())
    good = ship(east, "good", dst_region="west north").build
    bad = ship(east, "bad")
    east.delete_manifest(API, good.digest)
    if lost == "manifest":
        west.delete_manifest(API, good.digest)
    else:
        west.delete_blob(API, good.blobs[-1].digest)
    run = worked(undo(bad, COMMAND))
    assert (run.status, result(run).source_region) == ("succeeded", "north")
    west.assert_whole(API, "v1", good.digest)
    assert north.digest(API, "v1") == good.digest


def test_what_nobody_has_fails_and_blocks_nothing(east, west, good, bad):
    for registry in (east, west):
        registry.delete_manifest(API, good.build.digest)
    assert result(worked(undo(bad, COMMAND))).cause == "gone"
    assert (west.digest(API, "v1"), Block.objects.count()) == (bad.build.digest, 0)


def test_it_leaves_a_tag_that_has_moved_on(east, west, bad):
    preview = worked(undo(bad, COMMAND, Mode.PREVIEW))
    fix = ship(east, "fix")
    assert f"Run {fix.pk}" in result(worked(confirm(preview, COMMAND))).error
    assert (west.digest(API, "v1"), Block.objects.count()) == (fix.build.digest, 0)


def test_the_undone_digest_is_blocked_until_that_is_lifted(east, west, good, bad, api):
    undone = worked(undo(bad, COMMAND))
    add_plan(schedule="* * * * *")
    fire_due(timezone.now() + timedelta(minutes=1))
    scheduled = worked(SyncRun.objects.latest("pk"))
    assert (scheduled.status, scheduled.images.count()) == ("succeeded", 3)
    assert f"Run {undone.pk} undid" in scheduled.left_out.get().reason
    by_hand = sync_release()
    assert (by_hand.failed, f"Run {undone.pk} undid" in result(by_hand).error) == (1, True)
    assert west.digest(API, "v1") == good.build.digest

    call = api("Operator")
    [block] = call("blocks").json()["results"]
    assert call.client.delete(f"/api/v1/blocks/{block['id']}").status_code == 204
    assert AuditEntry.objects.get(action="unblock").details["digest"] == bad.build.digest
    assert worked(retry_failed(by_hand, COMMAND)).status == "succeeded"
    assert west.digest(API, "v1") == bad.build.digest


def test_the_fix_goes_through(east, west, bad):
    worked(undo(bad, COMMAND))
    fix = ship(east, "fix")
    assert (fix.status, west.digest(API, "v1")) == ("succeeded", fix.build.digest)


def test_what_cannot_be_undone_names_the_cause_and_changes_nothing(east, west, good, api):
    call, waiting = api("Operator"), start_release()
    for run, cause in ((good, "replaced no digest"), (waiting, "is still waiting")):
        reply = call(f"runs/{run.pk}/undo", {})
        assert (reply.status_code, cause in reply.text) == (422, True)
    assert TaskRun.objects.count() == 2
