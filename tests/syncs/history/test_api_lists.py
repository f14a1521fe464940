"""Plans, runs, output and image results through the API."""

import pytest

from syncs.models import SyncPlan
from tests.site.setup import output_of, start_release, sync_release

PLAN = {"name": "nightly", "source": "east/shop", "destinations": ["west"], "tags": ["v*"]}


def all_pages(call, path):
    page = call(path).json()
    yield from page["results"]
    if page["next"]:
        yield from all_pages(call, page["next"].partition("/api/v1/")[2])


def test_runs_are_paged_and_filtered(regions, api):
    call, runs = api("Operator"), [start_release() for _ in range(5)]
    call(f"runs/{runs[1].pk}/cancel", {})
    listed = [run["id"] for run in all_pages(call, "runs?page_size=2&status=waiting")]
    assert listed == [run.pk for run in reversed(runs) if run != runs[1]]
    assert call("runs?start=yesterday").json()["detail"][0]["loc"][-1] == "start"


def test_output_by_cursor_and_image_results(east, west, api):
    call, run = api("Viewer"), sync_release()
    page, lines = {"cursor": 0, "done": False}, []
    while not page["done"]:
        page = call(f"runs/{run.pk}/output?limit=3&after={page['cursor']}").json()
        lines += [line["text"] for line in page["lines"]]
    assert lines == output_of(run)
    digests = [image["digest"] for image in all_pages(call, f"runs/{run.pk}/images?page_size=2")]
    assert digests == [image.digest for image in east.release.values()]
    assert call(f"runs/{run.pk}/images?outcome=failed").json()["results"] == []


def test_a_plan_is_made_changed_run_and_deleted(regions, api):
    call = api("Operator")
    made = call("plans", PLAN | {"newest": 2, "schedule": "0 3 * * *"}).json()
    assert (made["source"], made["destinations"]) == ("east.test/shop", ["west.test"])
    assert made["next_due"].endswith("T03:00:00Z")
    url, change = f"/api/v1/plans/{made['id']}", {"overwrite": False, "newest": None}
    assert call.client.patch(url, change, "application/json").json() == made | change
    assert list(all_pages(call, "plans")) == [made | change]
    assert call(f"plans/{made['id']}/sync", {}).json()["plan"] == "nightly"
    assert call.client.delete(url).status_code == 204
    assert call(f"plans/{made['id']}").status_code == 404


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("source", "mars/shop"),
        ("destinations", ["east"]),
        ("schedule", "soon"),
        ("tags", "v1"),
        ("tag_regex", "((a{1000}){1000}){1000}"),
    ],
)
def test_a_broken_plan_is_refused_at_its_field(regions, api, field, value):
    reply = api("Operator")("plans", PLAN | {field: value})
    assert (reply.status_code, reply.json()["detail"][0]["loc"][-1]) == (422, field)
    assert not SyncPlan.objects.exists()


def test_what_no_database_can_hold_is_refused(regions, api):
    call = api("Operator")
    for kind in ("runs", "exports", "plans", "batches"):
        assert call(f"{kind}/{10**30}").status_code == 404
    assert call("batches", {"plans": ["a\0"]}).status_code == 422
    assert call("plans", PLAN | {"source": "east\0/shop"}).status_code == 422
