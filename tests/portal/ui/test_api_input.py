"""The API refuses what it does not understand."""

from itertools import product

import pytest
from django.db import transaction

from portal.api import api as root
from portal.jobs.models import TaskRun
from tests.access.rights import BODIES
from tests.site.setup import RELEASE, add_plan, add_region, start_plan


def refusals(reply):
    assert reply.status_code == 422
    return [each["loc"] for each in reply.json()["detail"]]


def test_no_body_takes_keys_that_it_does_not_know():
    schema = root.get_openapi_schema()
    bodies = str(
        [call.get("requestBody") for path in schema["paths"].values() for call in path.values()]
    )
    used = {k: v for k, v in schema["components"]["schemas"].items() if f"/{k}'" in bodies}
    assert "PlanIn" in used
    assert [name for name, each in used.items() if each.get("additionalProperties", True)] == []


def test_a_call_without_a_body_refuses_one(regions, api):
    run, call = start_plan(add_plan()), api("Operator")
    assert refusals(call(f"runs/{run.pk}/cancel", {"dry_run": True})) == [["body"]]
    assert TaskRun.objects.get().status == "waiting"
    assert call.client.post(f"/api/v1/runs/{run.pk}/cancel").json()["status"] == "cancelled"


@pytest.mark.parametrize("query", ["staus=failed", "status=failed&status=running", "plan=%00"])
def test_a_parameter_is_never_ignored(api, query):
    assert refusals(api("Viewer")(f"runs?{query}")) == [["query", query.split("=")[0]]]


@pytest.mark.parametrize("text", ["\ud800", "a\0"])
def test_text_that_cannot_be_stored_is_refused(regions, api, text):
    call = api("Operator")
    plan = {"name": text, "source": "east/shop", "destinations": ["west"]}
    assert refusals(call("plans", plan))[0][-1] == "name"
    assert refusals(call("syncs", RELEASE | {"source_region": text}))[0][-1] == "source_region"
    assert refusals(call("exports", {"log_type": "runs", "filters": {"plan": text}}))
    assert refusals(call("plans", {text: 1}))


def test_an_unknown_call_is_answered_in_json(api):
    assert "no such call" in api("Viewer")("run").json()["detail"]


def test_a_plan_s_sync_takes_a_dry_run_and_a_key(regions, api):
    call, plan, twin = api("Operator"), add_plan(), add_plan("twin")
    assert call(f"plans/{plan.pk}/sync", {"dry_run": True}).json()["kind"] == "preview"
    assert len({call(f"plans/{plan.pk}/sync", {"taskid": 7}).json()["id"] for _ in range(2)}) == 1
    assert call(f"plans/{twin.pk}/sync", {"taskid": 7}).status_code == 409
    assert refusals(call(f"plans/{plan.pk}/sync", {"dryrun": True}))[0][-1] == "dryrun"
    assert TaskRun.objects.filter(kind="sync").count() == 1


def test_a_key_is_the_same_sync_with_its_regions_in_any_order(regions, api):
    add_region("south")
    call, orders = api("Operator"), (["west", "south"], ["south", "west"])
    first, second = (call("syncs", RELEASE | {"taskid": "k", "dst_region": o}) for o in orders)
    assert first.json()["id"] == second.json()["id"]


AWKWARD = [None, True, -1, 10**30, 1.5, "", " ", "é" * 3000, "(", "/", "*", [], [""], [None], {}]


@pytest.mark.parametrize("path", BODIES)
def test_one_awkward_value_in_a_good_body_is_no_server_error(regions, api, path):
    """Bodies that are made from the schema alone seldom get past the first check."""
    add_plan()
    call, schema = api("Administrator"), root.get_openapi_schema()
    body = schema["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
    keys = schema["components"]["schemas"][body["$ref"].split("/")[-1]]["properties"]
    statuses = set()
    for key, value in product(keys, AWKWARD):
        with transaction.atomic():
            reply = call(path.removeprefix("/api/v1/"), BODIES[path] | {key: value})
            transaction.set_rollback(True)
        statuses.add(reply.status_code)
    assert statuses <= {200, 201, 202, 422}
