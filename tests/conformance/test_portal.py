"""The same registries through the portal."""

import pytest
from django.core.exceptions import ValidationError

from syncs.models import SyncRun, Tag
from syncs.runs.follow_ups import undo
from tests.site.setup import COMMAND, add_plan, add_region, start_plan, sync_release, worked
from tests.support import vendors
from tests.support.images import image, index


def test_a_release_goes_from_a_harbor_robot_to_quay(admin_client, vendor, ns):
    harbor, quay = vendor("harbor", vendors.harbor_robot), vendor("quay")
    harbor.push(f"{ns}/1.4/api", "v1", image("old", created="2020-01-01T00:00:00Z"))
    built = harbor.push(f"{ns}/1.4/api", "v2", image(ns))
    add_region("east", harbor), add_region("west", quay)

    run = sync_release(source_product=ns, dst_product=f"{ns}/copy")

    assert run.status == "succeeded", run.message
    quay.assert_whole(f"{ns}/copy/1.4/api", "v2", built.digest)
    assert "1 tag older: v1" in admin_client.get(run.get_absolute_url()).text


def test_a_mistyped_tag_fails_a_plan(db, other, distribution, ns):
    other.push(f"{ns}/api", "v1", image(ns))
    add_region("east", other), add_region("west", distribution)
    run = worked(start_plan(add_plan(path=ns, tags="v1 v22")))
    assert run.status == "failed"
    assert "has the tag v22" in run.message
    assert distribution.tags(f"{ns}/api") == ["v1"]


def test_a_plan_sends_one_platform_with_no_index(db, other, distribution, ns):
    arm = image(ns, platform="linux/arm64")
    other.push(f"{ns}/api", "v1", index([image(ns), arm]))
    add_region("east", other), add_region("west", distribution)
    worked(start_plan(add_plan(path=ns, platforms="linux/arm64", no_index=True)))
    distribution.assert_whole(f"{ns}/api", "v1", arm.digest)


def test_a_digest_that_could_not_be_read_is_on_record_as_that(admin_client, vendor, other, ns):
    old, new = image((ns, "vulnerable")), other.push(f"{ns}/api", "v1", image(ns))
    harbor = vendor("harbor", vendors.harbor_pull_policy(old.digest))
    harbor.push(f"{ns}/api", "v1", old)
    add_region("east", other), add_region("west", harbor)

    run = SyncRun.objects.get(pk=worked(start_plan(add_plan(path=ns))).pk)

    assert (run.status, run.images.get().previous_digest) == ("succeeded", "unreadable")
    assert Tag.objects.values_list("state", "found_digest").get() == ("in_place", new.digest)
    assert "unreadable" in admin_client.get(run.get_absolute_url()).text
    with pytest.raises(ValidationError, match="could not be read"):
        undo(run, COMMAND)
