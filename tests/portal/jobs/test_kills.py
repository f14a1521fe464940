"""A job that was accepted finishes, or says why not, whatever is killed or restarted."""

import os
import signal
import time

import pytest
from django.db import connection

from portal.accounts.tokens import ApiToken
from portal.jobs.models import Cluster, TaskRun
from tests.portal.jobs.scripts import pids_of, submit_held, submit_script
from tests.site.server import is_alive, kill
from tests.site.setup import finished, lapse, make_user, output_of, worked
from tests.support.waiting import wait_for

SHORT_LEASE = {"TRANSSHIP_LEASE_SECONDS": 6}


def status_of(run):
    return TaskRun.objects.get(pk=run.pk).status


@pytest.mark.parametrize("victim", ["worker", "cluster", "frozen worker"])
def test_a_job_resumes_as_a_new_attempt_and_its_child_does_not_live_on(start_server, gate, victim):
    server = start_server("workers", "sync", **SHORT_LEASE)
    run = submit_held(gate)
    child, worker = pids_of(run)
    if victim == "frozen worker":
        os.kill(worker, signal.SIGSTOP)
    else:
        kill(worker if victim == "worker" else server.pids("sync cluster")[0])
    pids_of(run, attempt=2)
    assert not is_alive(child)
    if victim == "frozen worker":
        os.kill(worker, signal.SIGCONT)
    gate.touch()
    assert (finished(run).status, run.attempts) == ("succeeded", 2)
    assert f"pids {child} {worker}" in output_of(run)


@pytest.mark.parametrize("last_words", ["pass", "say('finished', text='Done.')"])
def test_after_three_attempts_it_fails_with_the_reason(db, last_words):
    run = submit_script(f"{last_words}; os.kill(os.getpid(), 9)")
    assert (worked(run).status, run.attempts) == ("failed", 3)
    assert run.message == "Gave up after 3 attempts. Last time, its process was killed by signal 9."


def test_jobs_survive_kill_9_of_everything_and_a_new_secret_key(start_server, gate):
    server = start_server(TRANSSHIP_SYNC_WORKERS=1)
    runs = [submit_held(gate) for _ in range(4)]
    pids_of(runs[0])
    server.kill()
    lapse(runs[0])
    gate.touch()
    start_server(SECRET_KEY="$a new key", TRANSSHIP_SYNC_WORKERS=1)
    assert [finished(run).status for run in runs] == ["succeeded"] * 4
    assert [run.attempts for run in runs] == [2, 1, 1, 1]
    assert runs == sorted(runs, key=lambda run: run.finished_at)


def test_nothing_outlives_a_killed_serve(start_server, gate):
    server = start_server()
    child, _ = pids_of(submit_held(gate))
    below = server.processes()
    assert child in below
    kill(server.process.pid)
    wait_for(lambda: not is_alive(*below))


def test_a_cluster_goes_on_after_its_idle_processes_are_killed(start_server):
    server = start_server("workers", "sync", TRANSSHIP_SYNC_WORKERS=2, **SHORT_LEASE)
    finished(submit_script())
    kill(*server.pids("qcluster"))
    assert finished(submit_script()).status == "succeeded"


def test_a_killed_web_server_is_restarted(start_server):
    server, token = start_server("web"), ApiToken.issue(make_user("Viewer"))
    assert server.api(token, "runs")[0] == 200
    before = server.processes()
    kill(*before)
    assert server.api(token, "runs")[0] == 200
    assert before.keys().isdisjoint(server.processes())


def test_sigterm_lets_running_jobs_finish_and_leaves_waiting_ones(start_server, gate):
    server = start_server(TRANSSHIP_SYNC_WORKERS=1)
    running, waiting = submit_held(gate), submit_held(gate)
    pids_of(running)
    server.process.send_signal(signal.SIGTERM)
    wait_for(Cluster.objects.filter(lane="sync", draining=True).exists)
    gate.touch()
    assert server.process.wait(60) == 0
    assert (status_of(running), status_of(waiting)) == ("succeeded", "waiting")
    assert not Cluster.objects.exists()


@pytest.mark.parametrize("drain_first", [False, True])
def test_ctrl_c_or_a_second_signal_stops_now_and_requeues(start_server, gate, drain_first):
    server = start_server("workers", "sync")
    run = submit_held(gate)
    child, _ = pids_of(run)
    if drain_first:
        server.process.send_signal(signal.SIGTERM)
        server.wait_to_say("Signal again")
    assert server.stop(signal.SIGTERM if drain_first else signal.SIGINT) == 0
    run.refresh_from_db()
    assert (run.status, run.crashes, run.lease_token, is_alive(child)) == ("waiting", 0, "", False)
    gate.touch()
    assert (worked(run).status, run.attempts) == ("succeeded", 2)


def test_the_cap_holds_across_hosts(start_server, gate):
    for _ in range(2):
        start_server("workers", "sync", TRANSSHIP_SYNC_WORKERS=2)
    wait_for(lambda: Cluster.objects.alive().count() == 2)
    runs = [submit_held(gate) for _ in range(4)]
    pids_of(runs[0]), pids_of(runs[1])
    time.sleep(0.5)  # several rounds of both brokers
    assert [status_of(run) for run in runs] == ["running", "running", "waiting", "waiting"]
    gate.touch()
    assert {finished(run).status for run in runs} == {"succeeded"}


def test_a_short_database_outage_loses_nothing(start_server, postgres, gate, tmp_path):
    start_server("workers", "sync", TRANSSHIP_LEASE_SECONDS=60)
    run = submit_script(f"""
        print("pids 1 2", flush=True); wait_for("{gate}")
        for n in range(50): print("line", n, flush=True); time.sleep(0.01)
        pathlib.Path("{tmp_path}/printed").touch()
    """)
    pids_of(run)
    if postgres:
        postgres.stop()
    else:
        connection.cursor().execute("BEGIN IMMEDIATE")
    gate.touch()
    wait_for((tmp_path / "printed").exists)
    connection.close()
    if postgres:
        postgres.start()
    assert (finished(run).status, run.attempts) == ("succeeded", 1)
    assert output_of(run)[2:52] == [f"line {n}" for n in range(50)]
