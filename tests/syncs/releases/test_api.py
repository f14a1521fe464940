import pytest

from syncs.models import SyncRun
from tests.site.setup import RELEASE, work


def test_a_sync_is_accepted_and_then_reports_its_images(east, west, api):
    call = api("Operator")
    reply = call("syncs", RELEASE | {"dst_product": "shop", "dst_version": "live", "timeout": 90})
    assert (reply.status_code, reply.json()["status"]) == (202, "waiting")
    work()
    run = call(f"runs/{reply.json()['id']}").json()
    assert run["status"] == "succeeded"
    assert run["images"] == {"copied": 3, "unchanged": 0, "failed": 0}
    assert run["started_at"] < run["finished_at"]
    assert west.tags("shop/live/api") == ["v1"]
    assert SyncRun.objects.get().timeout == 90


def test_a_taskid_sent_again_returns_the_same_run(regions, api):
    call, other = api("Operator"), api("Operator", "other")
    body = RELEASE | {"taskid": "build-7"}
    first = call("syncs", body).json()["id"]
    assert call("syncs", body).json()["id"] == first
    assert other("syncs", body).json()["id"] != first
    assert call("syncs", body | {"source_version": "1.5"}).status_code == 409
    assert SyncRun.objects.count() == 2


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("source_region", "mars"),
        ("dst_product", "a b"),
        ("source_version", 1.10),
        ("timeout", -1),
        ("taskid", "x" * 201),
        ("dst_regoin", "west"),
    ],
)
def test_bad_input_is_refused_at_its_field(regions, api, field, value):
    reply = api("Operator")("syncs", RELEASE | {field: value})
    assert reply.status_code == 422
    assert field in reply.json()["detail"][0]["loc"]
    assert not SyncRun.objects.exists()


def test_a_token_has_its_user_s_rights(regions, api, client):
    run = api("Operator")("syncs", RELEASE).json()["id"]
    viewer = api("Viewer")
    assert viewer("syncs", RELEASE).status_code == 403
    assert viewer(f"runs/{run}/cancel", {}).status_code == 403
    assert viewer(f"runs/{run}").status_code == 200
    viewer.user.is_active = False
    viewer.user.save()
    assert viewer(f"runs/{run}").status_code == client.get(f"/api/v1/runs/{run}").status_code == 401


def test_cancel(regions, api):
    call = api("Operator")
    run = call(f"runs/{call('syncs', RELEASE).json()['id']}/cancel", {}).json()
    assert (run["status"], run["message"]) == ("cancelled", "Cancelled by operator.")
