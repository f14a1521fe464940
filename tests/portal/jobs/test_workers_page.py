from datetime import timedelta

import pytest
from django.utils import timezone

from portal.jobs.lanes import lane_states, wait_reason
from portal.jobs.models import Cluster, TaskRun
from tests.portal.jobs.scripts import pids_of, submit_held, submit_script
from tests.site.setup import add_cluster, finished, hand_out, worked


@pytest.fixture
def cluster(db):
    return add_cluster()


def test_it_shows_what_each_real_cluster_is_running(start_server, signed_in, gate):
    start_server("workers", "sync", TRANSSHIP_SYNC_WORKERS=2)
    runs = [submit_held(gate, locked_paths=["same"]) for _ in range(3)]
    pids_of(runs[0])
    page = signed_in("Operator").get("/workers/")
    sync, export, *_ = page.context["lanes"]
    [cluster] = sync.clusters
    assert (sync.status, cluster.running, cluster.free, sync.waiting) == ("alive", runs[:1], 1, 2)
    assert export.status == "down"
    assert f'href="/runs/{runs[0].pk}/"' in page.text
    assert "2 waiting, the oldest for" in page.text


def test_a_cluster_that_stopped_reporting_is_down(cluster):
    assert lane_states()[0].status == "alive"
    Cluster.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    assert lane_states()[0].status == lane_states()[0].clusters[0].status == "down"


def test_a_waiting_run_says_that_no_worker_is_alive(signed_in):
    page = signed_in("Viewer").get(submit_script().get_absolute_url())
    assert "No worker of the sync lane is alive." in page.text


def test_a_waiting_run_shows_its_place_and_what_it_follows(cluster):
    first, second, third = (submit_script(locked_paths=[path]) for path in ("a", "b", "a/x"))
    hand_out()
    assert [wait_reason(run) for run in (first, second)] == ["", "Number 1 in the queue."]
    assert wait_reason(third).startswith(f"Number 2 in the queue. It follows run {first.pk},")


def test_a_paused_lane_starts_nothing_until_it_is_resumed(cluster, signed_in):
    client, run = signed_in("Operator"), submit_script()
    client.post("/workers/sync/", {"action": "pause"})
    assert hand_out() is None
    assert "operator paused the sync lane" in wait_reason(run)
    client.post("/workers/sync/", {"action": "resume"})
    assert worked(run).status == "succeeded"


def test_cancel_all_waiting_spares_what_is_running(signed_in):
    running, *waiting = (submit_script() for _ in range(3))
    hand_out()
    TaskRun.objects.filter(pk=running.pk).update(status="running")
    signed_in("Operator").post("/workers/sync/", {"action": "cancel"})
    assert [finished(run).cancelled_by for run in waiting] == ["operator"] * 2
    assert TaskRun.objects.get(pk=running.pk).cancelled_by == ""
    assert hand_out() is None


def test_cancel_all_waiting_says_why_it_left_some(signed_in):
    signed_in("Viewer").post("/exports/", {"log_type": "runs", "format": "csv"})
    page = signed_in("Operator").post("/workers/export/", {"action": "cancel"}, follow=True)
    assert "Runs cancelled: 0. Left, as your role does not let you cancel them: 1." in page.text
