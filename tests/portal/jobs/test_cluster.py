"""Real clusters."""

from portal.jobs.models import TaskRun
from portal.jobs.pages import cancel_as
from tests.portal.jobs.scripts import pids_of, submit_held, submit_script
from tests.site.server import is_alive
from tests.site.setup import finished, make_user


def test_a_job_that_outlasts_its_lease_runs_once(start_server):
    start_server(TRANSSHIP_LEASE_SECONDS=6)
    run = finished(submit_script("time.sleep(8)"))
    assert (run.status, run.attempts) == ("succeeded", 1)


def test_jobs_run_in_parallel_processes_under_the_cap(start_server, gate):
    start_server(TRANSSHIP_SYNC_WORKERS=2)
    runs = [submit_held(gate) for _ in range(3)]
    assert len({*pids_of(runs[0]), *pids_of(runs[1])}) == 4
    assert TaskRun.objects.get(pk=runs[2].pk).status == "waiting"
    gate.touch()
    assert [finished(run).status for run in runs] == ["succeeded"] * 3


def test_cancel_ends_the_child_and_says_who_asked(start_server, gate):
    start_server()
    run = submit_held(gate)
    child, _ = pids_of(run)
    cancel_as(make_user("Operator"), run)
    assert (finished(run).status, run.message) == ("cancelled", "Cancelled by operator.")
    assert not is_alive(child)
