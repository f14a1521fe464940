"""The webhook: its secret, the registries' formats, and which plans an event starts."""

import hmac
import json

import pytest

from syncs.models import LastEvent, Registry, SyncRun
from syncs.models.request import SyncRequest
from syncs.pushes.api import MAX_BODY
from tests.site.setup import add_plan, hand_out, lapse, start_release
from tests.support.tokens import basic_authorization
from tests.syncs.pushes.reporting import SECRET, distribution, report, send, set_secrets

HARBOR = {
    "resources": [{"tag": "v1", "resource_url": "elsewhere.test/shop/api:v1"}],
    "repository": {"name": "api", "namespace": "shop", "repo_full_name": "shop/api"},
}
QUAY = {"repository": "shop/api", "docker_url": "elsewhere.test/shop/api", "updated_tags": ["v1"]}
PACKAGE = {"owner": {"login": "Shop"}, "type": "container", "name": "api", "version": "v1"}
GITEA = {"action": "created", "package": PACKAGE, "sender": {}}
SIGNATURE = hmac.digest(SECRET.encode(), json.dumps(GITEA).encode(), "sha256").hex()


@pytest.fixture(autouse=True)
def secrets(regions):
    set_secrets()


def sources():
    requests = map(SyncRequest.of, SyncRun.objects.order_by("pk"))
    return [[str(source) for source, _ in request.routes] for request in requests]


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (distribution("shop/api"), {"Authorization": f"bearer {SECRET}"}),
        ({"type": "PUSH_ARTIFACT", "event_data": HARBOR}, {"Authorization": SECRET}),
        (
            {"specversion": "1.0", "type": "harbor.artifact.pushed", "data": HARBOR},
            {"Authorization": f"Bearer {SECRET}"},
        ),
        (QUAY, {"Authorization": basic_authorization("quay", SECRET)}),
        (GITEA, {"X-Gitea-Signature": SIGNATURE}),
    ],
)
def test_each_registrys_event_starts_the_plan_on_just_that_repository(body, headers):
    add_plan(path="shop", on_push=True)
    assert send(body, headers=headers).status_code == 202
    assert sources() == [["east.test/shop/api"]]
    assert SyncRun.objects.get().trigger == "push"
    assert LastEvent.objects.get().summary == "A push to shop/api, which concerns 1 plan."


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Basic é"},
        {"Authorization": basic_authorization(SECRET, "wrong")},
        {"X-Gitea-Signature": SIGNATURE},  # of another body
    ],
)
def test_a_wrong_secret_stores_nothing(headers):
    add_plan(path="shop", on_push=True)
    assert send(distribution("shop/api"), headers=headers).status_code == 401
    assert not (SyncRun.objects.exists() or LastEvent.objects.exists())


def test_a_registry_with_no_secret_takes_no_event():
    Registry.objects.update(webhook_secret="")
    assert send(distribution("shop/api"), headers={"Authorization": ""}).status_code == 401


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(" " * (MAX_BODY + 1), 413, id="too large"),
        ("{", 400),
        ("[]", 422),
        ({"events": [7]}, 422),
        (distribution("shop/../api"), 422),
        (distribution("shop/api", action="pull"), 202),
        (distribution("shop/api", media_type="application/octet-stream"), 202),
        ({"type": "DELETE_ARTIFACT", "event_data": HARBOR}, 202),
        (GITEA | {"package": PACKAGE | {"type": "npm"}}, 202),
    ],
)
def test_anything_but_a_push_starts_nothing(body, status):
    add_plan(path="shop", on_push=True)
    assert send(body).status_code == status
    assert not SyncRun.objects.exists()


@pytest.mark.parametrize(
    ("plan", "starts"),
    [
        ({"path": ""}, True),
        ({"path": "sho"}, False),
        ({"path": "shop/api"}, False),
        ({"path": "shop/api", "scope": "repository"}, True),
        ({"on_push": False}, False),
        ({"source": "west", "to": ["east"]}, False),
        ({"include": "a*"}, True),
        ({"include": "w*"}, False),
        ({"exclude": "a*"}, False),
        ({"repositories": "web, api"}, True),
        ({"repositories": "web"}, False),
        ({"tags": "v*", "highest": 1}, True),
        ({"tags": "release-*"}, False),
        ({"images": "web:v1, api:v1"}, True),
        ({"images": "web:v1, api:v2"}, False),
    ],
)
def test_the_plans_own_rules_decide(plan, starts):
    add_plan(**{"path": "shop", "on_push": True} | plan)
    report("shop/api")
    assert sources() == [["east.test/shop/api"]] * starts


def test_a_burst_is_one_run_until_a_worker_takes_it_even_in_a_full_queue(settings):
    settings.JOB_QUEUE_LIMIT = 1
    add_plan(path="shop", on_push=True)
    (first,) = report("shop/s0")
    other = start_release(source_version="s1")
    assert {report(f"shop/s{n % 2}", f"v{n}")[0] for n in range(20)} == {first}
    lapse(first)
    assert (hand_out()[0], hand_out()) == (other.pk, None)  # they now write the same path
    assert sources()[0] == ["east.test/shop/s0", "east.test/shop/s1"]


def test_a_waiting_run_does_not_take_pushes_for_a_plan_that_has_changed():
    plan = add_plan(path="shop", on_push=True)
    first = report("shop/api")
    plan.destinations.update(path="elsewhere")
    assert report("shop/api") != first
