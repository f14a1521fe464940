"""A kind of job whose child is a few lines of Python, to show what the tool can't be made to."""

import sys
from textwrap import dedent

from portal.jobs import queue
from portal.jobs.kinds import Job, Verdict
from portal.jobs.models import TaskRun
from portal.jobs.pages import RunPage
from tests.site.setup import COMMAND, output_of
from tests.support.waiting import wait_for

CHILD = """
import json, os, pathlib, sys, time
from tool.protocol.pipe import WorkerPipe

def say(event, **fields):
    print(json.dumps({"event": event, **fields}), flush=True)

def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.02)

pipe = WorkerPipe()
exec(pipe.job["script"])
say("finished", text="Done.")
"""


class ScriptJob(Job):
    lane = "sync"
    command = [sys.executable, "-c", CHILD]

    def prepare(self):
        return self.run.request

    def parse_event(self, fields):
        return fields

    def conclude(self, finished, exit_status):
        return Verdict.of_exit(exit_status, finished["text"])


class ScriptPage(RunPage):
    label = "Script"


def script_run(script="", *, timeout=100, **fields):
    request = {"script": dedent(script)}
    return TaskRun(kind="script", title="A script", request=request, timeout=timeout, **fields)


def submit_script(script="", **fields):
    return queue.enqueue_all([script_run(script, **fields)], COMMAND)[0]


def submit_held(gate, **fields):
    """A job that says its child's and its worker's ids, then runs until the file `gate` exists."""
    script = f"print('pids', os.getpid(), os.getppid(), flush=True); wait_for({str(gate)!r})"
    return submit_script(script, **fields)


def pids_of(run, attempt=1):
    """Waits for a held job's attempt to start, and gives the ids of its child and its worker."""

    def said():
        return [line for line in output_of(run) if line.startswith("pids")][attempt - 1 :]

    return [int(pid) for pid in wait_for(said)[0].split()[1:]]
