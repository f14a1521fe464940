import os

from tests.portal.jobs.scripts import submit_script
from tests.site.setup import output_of, work


def test_a_job_gives_way_to_pages(db):
    run = submit_script("print(os.nice(0), os.getsid(0))")
    work()
    assert f"{min(os.nice(0) + 10, 19)} {os.getsid(0)}" in output_of(run)
