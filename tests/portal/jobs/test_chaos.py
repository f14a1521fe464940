"""Two sets of workers and a web server, under seeded random kills. `make chaos` is the full size.

The kernel is the witness: each child takes file locks for its run, its claim and one of the cap's
slots, and notes any that it can't get. Every fifth job is a real sync, sent through the API with a
preview and a verification. Half of those go on, in order, to a region that asks for approval.
"""

import random
import time
from collections import Counter
from contextlib import suppress
from http.client import HTTPException

from django.db import connection

from portal.accounts.tokens import ApiToken
from portal.jobs.models import UNFINISHED, TaskRun
from syncs.approvals.decisions import approve
from syncs.models import SyncRun, Tag
from syncs.models.inventory import DRIFT
from syncs.rules.approvers import pending
from tests.portal.jobs.scripts import submit_script
from tests.site.server import kill
from tests.site.setup import RELEASE, add_region, make_user
from tests.support.waiting import wait_for
from tests.syncs.teaming import protect

CAP = 3
VICTIMS = ["processing", "idle", "pusher", "monitor", "sync cluster", "gunicorn"]
VICTIMS += ["processing", "WorkerPipe", "tool --job"]  # busy workers twice, and both kinds of child
WITNESS = """
import fcntl
os.chdir("{folder}")

def hold(name):
    try:
        fcntl.flock(os.open(name, os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

def note(name, line):
    with open(name, "a") as file:
        print(line, file=file)

if not hold("job-{number}"): note("faults", "job {number} overlapped itself")
if not hold("{claim}"): note("faults", "job {number} overlapped another on {claim}")
if not any(hold(f"slot-{{n}}") for n in range({cap})): note("faults", "the cap was passed")
note("starts-{claim}", {number})
time.sleep({seconds})
note("done", {number})
"""


def post_until_accepted(web, token, path, body):
    def accepted():
        with suppress(OSError, HTTPException, ValueError):
            return web.api(token, path, body)[0] == 202

    wait_for(accepted)


def start_real_jobs(web, token, number):
    sync = RELEASE | {"dst_version": str(number), "taskid": number}
    if number % 10 == 0:
        sync |= {"dst_region": ["west", "prod"], "in_order": True}
    post_until_accepted(web, token, "syncs", sync | {"dry_run": True})
    post_until_accepted(web, token, "syncs", sync)
    post_until_accepted(web, token, "regions/west/verify", {})


def approve_all(approver):
    """Returns whether every job has ended."""
    for run_id in list(pending().values_list("run", flat=True)):
        approve(run_id, approver)
    return not TaskRun.objects.filter(status__in=UNFINISHED)


def first_found(servers, kinds):
    """The first of these kinds of process of which any is running, with their ids."""
    running = [each for server in servers for each in server.processes().items()]
    found = ((kind, [pid for pid, command in running if kind in command]) for kind in kinds)
    return next(((kind, pids) for kind, pids in found if pids), None)


def test_no_job_is_lost_or_overlaps_and_the_cap_holds(
    start_server, start_registry, postgres, east, west, tmp_path, pytestconfig
):
    jobs, kills = (200, 60) if pytestconfig.getoption("--full-chaos") else (20, 8)
    chance = random.Random(4)
    variables = {"TRANSSHIP_SYNC_WORKERS": CAP, "TRANSSHIP_LEASE_SECONDS": 4}
    add_region("prod", prod := start_registry())
    protect("prod", approval=True)
    web = start_server("web")
    servers = [web, *(start_server("workers", "sync", **variables) for _ in range(2))]
    servers.append(start_server("workers", "verify", "short", **variables))
    token, approver = ApiToken.issue(make_user("Operator")), make_user("Administrator")
    steps = ["job"] * jobs + ["kill"] * kills
    chance.shuffle(steps)
    killed, number = Counter(), 0
    for step, action in enumerate(steps):
        if postgres and step == len(steps) // 2:
            postgres.stop("immediate")
            connection.close()
            postgres.start()
        if action == "kill":
            time.sleep(chance.uniform(0.3, 1.5))
            kinds = chance.sample(VICTIMS, len(VICTIMS))
            kind, pids = wait_for(lambda kinds=kinds: first_found(servers, kinds))
            kill(pids[int(chance.random() * len(pids))])
            killed[kind] += 1
        elif (number := number + 1) % 5 == 0:
            start_real_jobs(web, token, number)
            approve_all(approver)
        else:
            claim, seconds = f"claim-{chance.randrange(8)}", chance.uniform(0.1, 1.2)
            fields = {"number": number, "claim": claim, "seconds": seconds}
            submit_script(WITNESS.format(folder=tmp_path, cap=CAP, **fields), locked_paths=[claim])
    wait_for(lambda: approve_all(approver), timeout=600)

    for run in TaskRun.objects.exclude(status="succeeded"):
        assert run.message.startswith("Gave up after 3 attempts")
    assert not Tag.objects.filter(state__in=DRIFT)
    runs = list(TaskRun.objects.filter(kind__in=["script", "sync"]).order_by("pk"))
    attempts = Counter(run.attempts for run in runs)
    print(f"kills {dict(killed)}, {Counter(run.status for run in runs)}, attempts {attempts}")
    assert len(runs) == jobs
    assert not (tmp_path / "faults").exists(), (tmp_path / "faults").read_text()
    done = set(map(int, (tmp_path / "done").read_text().split()))
    for number, run in enumerate(runs, 1):
        if run.status != "succeeded":
            continue
        if run.kind == "script":
            assert number in done
        else:
            regions = [west] if number % 10 else [west, prod]
            assert SyncRun.objects.get(pk=run.pk).copied == 3 * len(regions)
            for each in regions:
                each.assert_whole(f"shop/{number}/api", "v1", east.release["shop/1.4/api"].digest)
    for starts in tmp_path.glob("starts-*"):
        order = list(map(int, starts.read_text().split()))
        assert order == sorted(order)
