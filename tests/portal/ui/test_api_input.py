"""The API refuses what it does not understand."""

import pytest

from portal.api import api as root
from portal.jobs.models import TaskRun
from tests.site.setup import RELEASE, add_plan, start_plan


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
