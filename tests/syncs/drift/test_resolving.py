import re

import pytest

from portal.audit.models import AuditEntry
from syncs.models import SyncRun, Tag
from tests.site.setup import sync_release, work, worked
from tests.syncs.shipping import API, build, result, states, tag, timeline, verify

CART = "shop/1.4/cart"
PAGE = "/inventory/resolve/?region=west"


@pytest.fixture
def theirs(east, west):
    """api:v1 was changed to this, cart:v1 is missing, and web:stray is unknown."""
    sync_release()
    west.delete_manifest(CART, east.release[CART].digest)
    build(west, "stray", "shop/1.4/web", "stray")
    image = build(west, "theirs")
    verify()
    return image


def ticks(client):
    return {"seen": re.findall(r'name="seen" value="([^"]*)"', client.get(PAGE).text)}


def seen(*tags):
    return {"tags": [{"id": each.pk, "found_digest": each.found_digest} for each in tags]}


def test_restoring_puts_the_recorded_digests_back_once(east, west, theirs, signed_in):
    client = signed_in("Operator")
    data = ticks(client)
    assert client.post(PAGE, data).url == client.post(PAGE, data).url
    run = worked(SyncRun.objects.latest("pk"))
    assert (run.status, run.copied) == ("succeeded", 2)
    assert run.left_out.get().source.endswith("web:stray")
    for repository in (API, CART):
        west.assert_whole(repository, "v1", east.release[repository].digest)
    assert sorted(states().values()) == ["in_place"] * 3 + ["unknown"]
    assert AuditEntry.objects.filter(action="restore", actor="operator").count() == 2


def test_restoring_leaves_a_change_that_nobody_has_seen(west, theirs, api):
    newer = build(west, "newer still")
    run = SyncRun.objects.get(pk=api("Operator")("tags/restore", seen(tag())).json()["id"])
    assert (result(worked(run)).cause, west.digest(API, "v1")) == ("conflict", newer.digest)
    assert tag().found_digest == newer.digest


def test_restoring_repairs_a_lost_blob(east, west, api):
    sync_release()
    west.delete_blob(API, east.release[API].blobs[-1].digest)
    verify(deep=True)
    call = api("Operator")
    assert call("tags/accept", seen(tag()) | {"reason": "Why not"}).status_code == 422
    call("tags/restore", seen(tag())), work()
    west.assert_whole(API, "v1", east.release[API].digest)
    assert (tag().state, tag().damage) == ("in_place", "")


def test_accepting_records_what_is_there_with_a_reason(theirs, signed_in):
    client = signed_in("Operator")
    data = ticks(client) | {"accept": ""}
    assert "Say why" in client.post(PAGE, data).text
    client.post(PAGE, data | {"reason": "The clean-up"})
    verify()
    assert states() == dict.fromkeys(["api:v1", "web:v1", "web:stray"], "in_place")
    assert (tag().digest, tag().actor, tag().run) == (theirs.digest, "operator", None)
    assert timeline(f"{CART}:v1")[1:] == [("found", ""), ("accepted", "")]
    entries = AuditEntry.objects.filter(action="accept")
    assert [entry.details["reason"] for entry in entries] == ["The clean-up"] * 3


def test_nothing_is_accepted_if_one_tag_has_changed_since_it_was_shown(west, theirs, api):
    shown = seen(*Tag.objects.exclude(state="in_place")) | {"reason": "Fine"}
    build(west, "newer still"), verify()
    reply = api("Operator")("tags/accept", shown)
    assert (reply.status_code, "has changed since you looked" in reply.text) == (422, True)
    assert states()["cart:v1"] == "missing"
