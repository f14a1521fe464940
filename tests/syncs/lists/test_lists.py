"""Lists of images, and releases by named tags."""

import pytest

from syncs.models import SyncRun, Tag
from syncs.models.request import SyncRequest
from tests.site.setup import RELEASE, worked
from tests.support import images
from tests.syncs.shipping import API, build, result, sync

WEB = "shop/1.4/web"
LIST = {"source_region": "east", "dst_region": "west", "images": [f"{API}:v1"]}


def test_a_list_ships_exactly_its_tags_digests_and_renames(east, west, api):
    pinned = east.release[API]
    build(east, "a pull request")
    west.push(API, "v1", images.image("put there by hand"))
    rename = {"source": f"{WEB}:v1", "destination": "pay/front:stable"}
    run = sync(api("Operator"), images=[f"{API}:v1@{pinned.digest}", rename])
    assert (run.status, run.copied) == ("succeeded", 2)
    west.assert_whole(API, "v1", pinned.digest)
    west.assert_whole("pay/front", "stable", east.release[WEB].digest)
    assert west.tags(WEB) == west.tags("shop/1.4/cart") == []
    assert [(a.path, b.path) for a, b in SyncRequest.of(run).routes] == [
        (API, API),
        (WEB, "pay/front"),
    ]
    assert run.locked_paths == [f"{west.host}/{API}", f"{west.host}/pay/front"]


@pytest.mark.parametrize("missing", [f"{WEB}:v9", f"{WEB}:v1@sha256:{'0' * 64}", "nothing:v1"])
def test_one_missing_entry_ships_none(east, west, api, missing):
    call = api("Operator")
    run = sync(call, images=[f"{API}:v1", missing])
    assert (run.status, run.failed, run.skipped) == ("failed", 1, 1)
    assert run.message.startswith("Nothing is sent")
    assert missing.partition("@")[0] in run.message
    assert call(f"runs/{run.pk}/retry", {}).status_code == 422
    preview = sync(call, images=[f"{API}:v1", missing], dry_run=True)
    assert call(f"runs/{preview.pk}/confirm", {}).status_code == 422
    assert not west.writes()


def test_a_confirmed_preview_of_a_list_sends_what_it_showed(east, west, api):
    call = api("Operator")
    preview = sync(call, images=[f"{API}:v1 -> :stable"], dst_path="mirror", dry_run=True)
    build(east, "moved since")
    run = worked(SyncRun.objects.get(pk=call(f"runs/{preview.pk}/confirm", {}).json()["id"]))
    assert run.status == "succeeded"
    assert west.digest(f"mirror/{API}", "stable") == east.release[API].digest


def test_an_image_can_be_retagged_in_place_or_copied_with_no_tag(east, west, api):
    call, digest = api("Operator"), east.release[API].digest
    assert sync(call, images=[f"{API}:v1 -> :stable"], dst_region="east").copied == 1
    assert east.digest(API, "stable") == digest
    assert sync(call, images=[f"{API}@{digest} -> {API}@{digest}"]).copied == 1
    assert west.digest(API, digest) == digest
    assert [tag.path for tag in Tag.objects.all()] == [f"{API}:stable"]


def test_a_block_holds_against_a_list(east, west, api):
    call = api("Operator")
    sync(call, images=[f"{API}:v1"])
    bad = build(east, "bad")
    call(f"runs/{sync(call, images=[f'{API}:v1']).pk}/undo", {})
    assert result(sync(call, images=[f"{API}:v1@{bad.digest}"])).cause == "blocked"
    assert west.digest(API, "v1") == east.release[API].digest


def test_a_release_by_named_tags_passes_over_newer_builds(east, west, api):
    release = build(east, "release", "pay/api", "2.3.0")
    build(east, "a pull request", "pay/api", "pr-7")
    run = sync(api("Operator"), source_product="pay", tags=["2.3.0"])
    assert (run.status, run.title) == ("succeeded", "pay 2.3.0 from east to west")
    assert west.tags("pay/api") == ["2.3.0"]
    assert west.digest("pay/api", "2.3.0") == release.digest


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (LIST | {"images": []}, "images"),
        (LIST | {"images": ["# nothing"]}, "images"),
        (LIST | {"images": ["pay/api"]}, "images"),
        (LIST | {"source_product": "shop"}, "source_product"),
        (LIST | {"dst_region": "east"}, "__all__"),
        (RELEASE | {"tags": ["not/a/tag"]}, "tags"),
        (RELEASE | {"tags": [""]}, "tags"),
        (RELEASE | {"source_version": None}, "source_version"),
        ({"plan": "nightly", "dst_region": "west"}, "dst_region"),
        ({"plan": "nightly"}, "plan"),
        ({"from_run": 99, "dst_region": "west"}, "from_run"),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(regions, api, body, field):
    reply = api("Operator")("syncs", body)
    assert (reply.status_code, reply.json()["detail"][0]["loc"][-1]) == (422, field)
    assert not SyncRun.objects.exists()


def test_a_key_belongs_to_one_list(regions, api):
    call, keyed = api("Operator"), LIST | {"taskid": "build-1"}
    assert call("syncs", keyed).json()["id"] == call("syncs", keyed).json()["id"]
    assert call("syncs", keyed | {"images": [f"{API}:v2"]}).status_code == 409
