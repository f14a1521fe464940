"""Several syncs at once, and the bound on the queue."""

import pytest
from django_q.models import OrmQ

from portal.jobs.models import Batch
from syncs.models import SyncRun
from tests.site.server import sharing_the_test_database, transship
from tests.site.setup import RELEASE, act, add_plan, start_release, work

TWO = [RELEASE | {"dst_version": name, "taskid": name} for name in ("a", "b")]


def select(client, action, plans):
    return client.get(act(client, action, *plans).url)


def test_several_plans_open_one_page(regions, signed_in):
    page = select(signed_in("Operator"), "sync_now", [add_plan("a"), add_plan("b")])
    assert page.request["PATH_INFO"] == Batch.objects.get().get_absolute_url()
    assert "0 of 2 finished" in page.text


def test_a_batch_may_stop_at_its_first_failure(east, west, api):
    add_plan("a"), add_plan("b", path="nothing"), add_plan("c")
    api("Operator")("batches", {"plans": ["a", "b", "c"], "stop_on_failure": True})
    work()
    a, b, c = SyncRun.objects.order_by("pk")
    assert [run.status for run in (a, b, c)] == ["succeeded", "failed", "cancelled"]
    assert c.message == f"Cancelled by its batch (run {b.pk} failed)."


def test_the_api_takes_a_batch_and_reports_on_it(east, west, api):
    call = api("Operator")
    add_plan("broken", path="nothing")
    reply = call("batches", {"plans": ["Broken"], "syncs": TWO})
    assert (reply.status_code, reply.json()["status"]) == (202, "waiting")
    work()
    batch = call(f"batches/{reply.json()['id']}").json()
    assert batch["status"] == "failed"
    assert [run["status"] for run in batch["runs"]] == ["failed", "succeeded", "succeeded"]


def test_a_batch_sent_again_is_the_same_batch(regions, api):
    call = api("Operator")
    first = call("batches", {"syncs": TWO}).json()
    assert call("batches", {"syncs": TWO}).json() == first
    assert call("batches", {"syncs": [*TWO, RELEASE]}).status_code == 409
    assert (Batch.objects.count(), SyncRun.objects.count()) == (1, 2)


def test_one_bad_entry_refuses_the_whole_batch(regions, api):
    reply = api("Operator")("batches", {"syncs": [RELEASE, RELEASE | {"dst_region": "mars"}]})
    assert reply.json()["detail"][0]["loc"] == ["body", "syncs", "1", "dst_region"]
    assert not SyncRun.objects.exists()


def test_past_the_limit_the_admin_and_the_api_say_so_and_store_nothing(
    regions, api, signed_in, settings
):
    settings.JOB_QUEUE_LIMIT = 2
    call, client = api("Operator", "robot"), signed_in("Operator")
    start_release()
    assert call("batches", {"syncs": TWO}).status_code == 429
    assert "queue is full" in select(client, "sync_now", [add_plan("a"), add_plan("b")]).text
    assert call("syncs", TWO[0]).status_code == 202
    assert call("syncs", TWO[0]).status_code == 202
    assert call("syncs", TWO[1]).status_code == 429
    assert "queue is full" in client.post("/sync/", RELEASE).text
    assert (SyncRun.objects.count(), OrmQ.objects.count(), Batch.objects.count()) == (2, 2, 0)


@pytest.mark.parametrize(("plans", "status"), [(["good"], 0), (["good", "bad"], 1)])
def test_the_command_follows_a_batch_to_its_result(start_server, east, west, plans, status):
    add_plan("good"), add_plan("bad", path="nothing")
    start_server("workers", "sync")
    result = transship("sync", *plans, "--wait", **sharing_the_test_database())
    assert result.returncode == status
    assert "(good): succeeded. 3 copied" in result.stdout
