"""What the runs that pushes start do, between real registries."""

import pytest

from portal.jobs.runner import execute
from syncs.models import LastEvent, SyncRun
from syncs.runs.follow_ups import undo
from tests.site.setup import COMMAND, add_plan, add_region, hand_out, work
from tests.support import images
from tests.support.waiting import wait_for
from tests.syncs.pushes.reporting import SECRET, events_path, report, set_secrets
from tests.syncs.shipping import API, build


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr("syncs.pushes.triggers.LEAST_DELAY", 0)
    monkeypatch.setattr("syncs.pushes.triggers.SECONDS_BETWEEN_RUNS", 0)


def pushed(repository=API, tag="v1", region="east"):
    (run_id,) = report(repository, tag, region)
    work()
    return SyncRun.objects.get(pk=run_id)


def test_a_push_during_a_run_gets_a_run_of_its_own(east, west):
    set_secrets(), add_plan(on_push=True)
    first, attempt = report(API), hand_out()
    assert report(API) != first
    assert hand_out() is None
    execute(*attempt)
    later = build(east, "later")
    work()
    assert west.digest(API, "v1") == later.digest
    assert west.tags("shop/1.4/web") == []


def test_a_push_that_selects_nothing_is_no_failure(east, west):
    set_secrets(), add_plan(on_push=True, tags="stable")
    for repository in (API, "shop/1.4/not-tagged-yet"):
        run = pushed(repository, tag="")
        assert (run.status, run.images.count()) == ("succeeded", 0)


def test_a_push_leaves_a_blocked_digest_out(east, west):
    set_secrets(), add_plan(on_push=True)
    pushed()
    build(east, "bad")
    undo(pushed(), COMMAND)
    run = pushed()
    assert run.status == "succeeded"
    assert "blocked" in run.left_out.get().reason
    assert west.digest(API, "v1") == east.release[API].digest


@pytest.mark.parametrize("ring", [["east", "west"], ["east", "west", "prod"]])
def test_an_echo_never_replaces_a_newer_push(east, west, prod, ring):
    set_secrets()
    for source, to in zip(ring, [*ring[1:], "east"], strict=True):
        add_plan(source, source, [to], on_push=True)
    last = {"west": west, "prod": prod}[ring[-1]]
    for region in ring[:-1]:
        pushed(region=region)
    newer = build(east, "newer")
    assert "not sent back" in pushed(region=ring[-1]).left_out.get().reason
    assert [pushed(region=region).copied for region in ring] == [*[1] * len(ring[1:]), 0]
    assert east.digest(API, "v1") == last.digest(API, "v1") == newer.digest
    for image in (east.release[API], newer):  # somebody rolls back at the far end, and on again
        last.push(API, "v1", image)
        pushed(region=ring[-1])
        assert east.digest(API, "v1") == image.digest


def test_docker_registrys_own_webhooks_start_plans_that_come_to_rest(
    start_server, start_registry, cosign
):
    server, registries = start_server(), {"east": start_registry(), "west": start_registry()}
    for name, registry in registries.items():
        add_region(name, registry)
        registry.stop()
        registry.webhook = server.url + events_path(name), SECRET
    set_secrets()
    add_plan("out", on_push=True), add_plan("back", "west", ["east"], on_push=True)
    with registries["east"] as east, registries["west"] as west:
        image = build(east, "pushed")
        wait_for(lambda: west.digest(API, "v1") == image.digest, timeout=120)
        cosign.sign(east, API, image.digest, "tag")
        wait_for(lambda: len(west.tags(API)) == 2, timeout=120)
        assert cosign.verifies(west, API, "v1", "tag")

        def is_at_rest():
            last = SyncRun.objects.order_by("pk").last()
            busy = SyncRun.objects.filter(finished_at=None).exists()
            return not busy and last.plan_name == "back" and last.unchanged

        wait_for(is_at_rest, timeout=120)
        assert not SyncRun.objects.filter(plan_name="back", copied__gt=0)
    assert set(SyncRun.objects.values_list("status", flat=True)) == {"succeeded"}


def test_giteas_own_webhook_starts_a_plan(start_server, gitea, west):
    add_region("forge", gitea), set_secrets()
    add_plan(source="forge", path="ops/pushed", on_push=True)
    url = start_server().url + events_path("forge")
    config = {"url": url, "content_type": "json", "secret": SECRET}
    hook = {"type": "gitea", "active": True, "events": ["package"], "config": config}
    hook_id = gitea.api("POST", "user/hooks", hook)["id"]
    try:
        image = gitea.push("ops/pushed/api", "2.3.0", images.image("pushed"))
        wait_for(lambda: west.digest("ops/pushed/api", "2.3.0") == image.digest, timeout=120)
    finally:
        gitea.api("DELETE", f"user/hooks/{hook_id}")
    assert "ops/pushed/api" in LastEvent.objects.get().summary
