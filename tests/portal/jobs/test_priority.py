import os

from tests.portal.jobs.scripts import submit_script
from tests.site.server import is_alive, kill
from tests.site.setup import output_of, work
from tests.support.waiting import wait_for


def test_a_job_gives_way_to_pages(db):
    run = submit_script("print(os.nice(0), os.getsid(0))")
    work()
    assert f"{min(os.nice(0) + 10, 19)} {os.getsid(0)}" in output_of(run)


def test_web_workers_have_their_own_sessions_and_still_end_with_their_master(start_server):
    server = start_server("web")

    def workers():
        pids = server.pids("gunicorn: worker")
        return len(pids) == 2 and all(os.getsid(pid) == pid for pid in pids) and pids

    orphans = wait_for(workers)
    kill(*server.pids("gunicorn: master"))
    wait_for(lambda: not any(map(is_alive, orphans)))
