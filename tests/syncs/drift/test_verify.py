from datetime import timedelta

import pytest
from django.utils import timezone

from portal.jobs.kinds import job_for
from portal.jobs.models import TaskRun
from syncs.drift.verifications import verify_due, verify_region
from syncs.models import Credential, Region, Verification
from tests.site.setup import COMMAND, act, hand_out, start_release, sync_release, work
from tests.support import images
from tests.syncs.notices.receiving import Receiver, add_target
from tests.syncs.shipping import API, build, states, tag, verify
from tool.protocol.events import Chosen, Moving, TagFound

CLEAN = dict.fromkeys(["api:v1", "cart:v1", "web:v1"], "in_place")


@pytest.fixture
def shipped(east, west):
    return sync_release()


def test_it_finds_changed_missing_and_unknown_tags_by_head(east, west, shipped, api):
    theirs = build(west, "theirs")
    west.delete_manifest("shop/1.4/cart", east.release["shop/1.4/cart"].digest)
    build(west, "stray", "shop/1.4/web", "stray"), build(west, "not ours", "other/app")
    west.attach("shop/1.4/web", images.artifact("signature", east.release["shop/1.4/web"]))
    build(east, "the source has moved on", "shop/1.4/web")
    east.forget_requests(), west.forget_requests()
    call = api("Operator")
    reply = call("regions/West/verify", {})
    work()
    drift = {"api:v1": "changed", "cart:v1": "missing", "web:stray": "unknown"}
    assert (reply.status_code, states(), tag().found_digest) == (202, CLEAN | drift, theirs.digest)
    assert {request.method for request in west.requests(containing="/manifests/")} == {"HEAD"}
    assert (east.requests(), west.requests(containing="/blobs/")) == ([], [])
    run = call(f"runs/{reply.json()['id']}").json()
    assert run["message"] == "1 in place, 1 changed, 1 missing, 1 unknown."
    assert len(call(f"runs/{run['id']}/images").json()["results"]) == 3


def test_drift_that_goes_away_is_gone(east, west, shipped):
    build(west, "theirs")
    stray = build(west, "stray", tag="stray")
    verify()
    west.push(API, "v1", east.release[API]), west.delete_manifest(API, stray.digest)
    verify()
    assert states() == CLEAN


@pytest.mark.parametrize("how", ["down", "credential"])
def test_unreachable_is_never_clean(west, shipped, signed_in, how):
    read_at = tag().checked_at
    if how == "down":
        west.stop()
    else:
        Credential.objects.update(secret="")
    assert verify().status == "failed"
    assert (set(states().values()), tag().checked_at) == ({"unreachable"}, read_at)
    assert [each.status for each in signed_in("Viewer").get("/").context["regions"]] == [
        "unreachable"
    ]


def test_a_lost_blob_is_found_on_request_and_stays_known(east, west, shipped, signed_in):
    blob = east.release[API].blobs[-1].digest
    west.delete_blob(API, blob)
    verify()
    assert states() == CLEAN
    act(signed_in("Operator"), "verify_blobs", Region.named("west"))
    work()
    verify()
    assert (tag().state, blob in tag().damage) == ("missing", True)


def test_a_sync_at_work_is_not_drift(east, west, shipped):
    new, destination = images.image("new"), f"{west.host}/{API}:v1"
    job_for(start_release()).record(
        [Chosen("x", destination, new.digest), Moving(destination, tag().digest, new.digest)]
    )
    west.push(API, "v1", new)
    verify_region(Region.named("west"), COMMAND)
    work("verify")
    assert states() == CLEAN


def test_a_read_from_before_a_sync_is_not_drift(east, west, shipped):
    slow = verify_region(Region.named("west"), COMMAND)
    TaskRun.objects.filter(pk=slow.pk).update(started_at=timezone.now())
    old = tag().digest
    build(east, "new"), start_release(), work("sync")
    job_for(TaskRun.objects.get(pk=slow.pk)).record([TagFound(tag().reference, old)])
    assert states() == CLEAN


def test_it_holds_up_no_sync_and_does_not_pile_up(regions):
    first = verify_region(Region.named("west"), COMMAND)
    assert verify_region(Region.named("west"), COMMAND).pk == first.pk
    assert hand_out("verify")[0] == first.pk
    assert start_release().pk == hand_out("sync")[0]


def test_it_runs_daily_where_something_was_written(shipped):
    tomorrow = timezone.now() + timedelta(days=1)
    verify_due(tomorrow), verify_due(tomorrow)
    assert Verification.objects.values_list("region__name", "trigger").get() == ("west", "schedule")
    region = Region.named("west")
    assert tomorrow < region.verify_due <= tomorrow + timedelta(days=1)
    region.verify_schedule = ""
    region.save()
    assert Region.named("west").verify_due is None


def test_a_notice_goes_when_drift_appears_to_targets_that_opted_in(
    east, west, shipped, client, settings
):
    with Receiver() as opted_in, Receiver() as other:
        add_target(opted_in.url, drift=True, when="never"), add_target(other.url, "other")
        verify()
        theirs = build(west, "theirs")
        verify(), verify()
        [notice] = opted_in.verified()
        assert (notice["type"], notice["region"]) == ("region.drifted", "west")
        assert [each["found_digest"] for each in notice["tags"]] == [theirs.digest]
        build(west, "another")
        verify()
        assert (len(opted_in.requests), other.requests) == (2, [])
    settings.METRICS_TOKEN = "sesame"
    metrics = client.get("/metrics", headers={"Authorization": "Bearer sesame"}).text
    assert 'transship_drifted_tags{region="west",state="changed"} 1.0' in metrics


def test_an_unknown_region_is_named(regions, api):
    reply = api("Operator")("regions/mars/verify", {})
    assert (reply.status_code, "no region named 'mars'" in reply.json()["detail"]) == (404, True)
    assert not TaskRun.objects.exists()
