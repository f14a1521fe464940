import os
import signal
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.cache import cache
from django.db import OperationalError, connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from portal.jobs import queue
from portal.jobs.models import Pause, TaskRun
from tests.exports.making import NOON, add_run
from tests.portal.jobs.scripts import submit_script
from tests.site.setup import add_cluster, add_plan, finished, start_release
from tests.support.waiting import wait_for

pytestmark = pytest.mark.django_db


@pytest.fixture
def scrape(client, settings):
    """`scrape()` gives each sample's value by its name and its labels' values."""
    settings.METRICS_TOKEN = "sesame"
    cache.clear()

    def samples():
        text = client.get("/metrics", headers={"Authorization": "Bearer sesame"}).text
        return {
            (sample.name.removeprefix("transship_"), *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    return samples


def test_health_names_a_lane_with_no_workers(client):
    add_cluster("sync"), add_cluster("short"), add_cluster("export", seen_at=NOON)
    reply = client.get("/healthz")
    assert (reply.status_code, reply.json()["status"]) == (200, "degraded")
    assert reply.json()["lanes"] == {
        "sync": "alive",
        "export": "down",
        "verify": "down",
        "short": "alive",
    }
    add_cluster("export"), add_cluster("verify")
    assert client.get("/healthz").json()["status"] == "ok"


def test_health_fails_without_the_database_and_tells_no_details(client):
    def refuse(*arguments):
        raise OperationalError("password for db.internal refused")

    with connection.execute_wrapper(refuse):
        reply = client.get("/healthz")
    assert (reply.status_code, reply.json()) == (503, {"status": "down", "database": "unreachable"})


def test_health_tells_of_a_full_disk(client, settings, monkeypatch):
    for lane in settings.JOB_LANES:
        add_cluster(lane)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=4096))
    reply = client.get("/healthz")
    expected = (503, "down") if connection.vendor == "sqlite" else (200, "degraded")
    assert (reply.status_code, reply.json()["status"], reply.json()["disk"]) == (*expected, "full")


def test_health_tells_of_a_data_directory_that_is_gone(client, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "unmounted"
    assert client.get("/healthz").json()["disk"] == "unwritable"


@pytest.mark.django_db(transaction=True)
def test_health_tells_of_a_lane_that_has_stopped_taking_jobs(client, start_server):
    def sync_lane():
        return client.get("/healthz").json()["lanes"]["sync"]

    server = start_server("workers", "sync")
    wait_for(lambda: sync_lane() == "alive")
    (pusher,) = wait_for(lambda: server.pids("pusher"))
    with queue.locked():  # so that it is not stopped while it holds the lock
        os.kill(pusher, signal.SIGSTOP)
    wait_for(lambda: sync_lane() == "down")
    os.kill(pusher, signal.SIGCONT)
    assert finished(submit_script()).status == "succeeded"
    wait_for(lambda: sync_lane() == "alive")


@pytest.mark.parametrize(
    ("token", "header", "status"),
    [
        ("", "Bearer ", 404),
        ("sesame", "", 401),
        ("sesame", "Bearer sesam", 401),
        ("sesame", "Bearer sésame", 401),
        ("sesame", "Basic sesame", 401),
        ("sesame", "bearer sesame ", 200),
    ],
)
def test_metrics_take_the_token_whoever_is_signed_in(signed_in, settings, token, header, status):
    settings.METRICS_TOKEN = token
    reply = signed_in("Administrator").get("/metrics", headers={"Authorization": header})
    assert (reply.status_code, "transship_" in reply.text) == (status, status == 200)


def test_each_lane_has_its_depth_and_workers(scrape, regions):
    start_release(), start_release(), add_cluster("sync"), add_cluster("sync", seen_at=NOON)
    Pause.objects.create(lane="sync")
    found = scrape()
    names = ("queue_waiting", "queue_running", "queue_paused", "workers")
    assert [found[name, "sync"] for name in names] == [2, 0, 1, 3]
    assert [found[name, "export"] for name in names] == [0, 0, 0, 0]
    assert found["queue_oldest_waiting_seconds", "sync"] > 0


def test_syncs_are_counted_once_they_end(scrape):
    add_run(bytes_saved=7)  # 90.5 s
    add_run(status="failed", failed=2, finished_at=NOON + timedelta(hours=2, seconds=1))
    add_run(status="cancelled", started_at=None, copied=0, bytes_sent=0)
    add_run(status="running", finished_at=None)
    found = scrape()
    assert [found["syncs_total", each] for each in ("succeeded", "failed", "cancelled")] == [1] * 3
    assert [found["images_total", each] for each in ("copied", "unchanged", "failed")] == [2, 0, 2]
    assert (found["sent_bytes_total",], found["saved_bytes_total",]) == (10_000_000_000, 7)
    limits = ("60.0", "300.0", "3600.0", "+Inf")
    assert [found["sync_duration_seconds_bucket", each] for each in limits] == [0, 1, 1, 2]
    assert found["sync_duration_seconds_sum",] == pytest.approx(7290.5, abs=0.01)


def test_counts_stay_exact_when_runs_end_out_of_order(scrape):
    add_run()
    slow = add_run(status="running", finished_at=None)
    add_run()
    counts = [scrape()["syncs_total", "succeeded"] for _ in range(2)]
    TaskRun.objects.filter(pk=slow.pk).update(status="succeeded", finished_at=timezone.now())
    counts += [scrape()["syncs_total", "succeeded"] for _ in range(2)]
    add_run()
    assert [*counts, scrape()["syncs_total", "succeeded"]] == [2, 2, 3, 3, 4]


def test_each_plan_has_its_last_success(scrape, regions):
    name = 'night"ly\\ 夜'
    plan, _ = add_plan("renamed since"), add_plan("never")
    add_run(plan=plan)
    last = add_run(NOON + timedelta(days=1), plan=plan)
    add_run(NOON + timedelta(days=2), plan=plan, status="failed")
    plan.name = name
    plan.save()
    found = scrape()
    assert found["plan_last_success_timestamp_seconds", name] == last.finished_at.timestamp()
    assert found["plan_last_success_timestamp_seconds", "never"] == 0
