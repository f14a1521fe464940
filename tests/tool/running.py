"""Runs the tool, in this process or as the portal does, and keeps what it says."""

import asyncio
import json
import subprocess
import sys
from contextlib import AsyncExitStack, contextmanager

import uvloop

from tests.support.registry import PASSWORD
from tool.cli.arguments import parse_arguments
from tool.cli.jobs import job_from
from tool.engine import runner
from tool.protocol.events import as_dict
from tool.protocol.spec import JobSpec

COMMAND = [sys.executable, "-P", "-m", "tool"]


class Run:
    def __init__(self, events):
        self.events = events

    def of(self, name):
        return [event for event in self.events if event["event"] == name]

    @property
    def finished(self):
        assert self.events[-1]["event"] == "finished"
        return self.events[-1]

    @property
    def counts(self):
        """Copied, unchanged, failed and unresolved."""
        return tuple(self.finished[key] for key in ("copied", "unchanged", "failed", "unresolved"))

    @property
    def image(self):
        (only,) = self.of("image")
        return only

    @property
    def errors(self):
        return [event["error"] for event in self.events if event.get("error")]

    @property
    def error(self):
        (only,) = self.errors
        return only

    @property
    def tags(self):
        """The source tags that were chosen."""
        return {event["source"].rpartition(":")[2] for event in self.of("chosen")}

    def succeeded(self):
        assert not self.errors, self.errors
        assert self.of("image")
        return self


def job_for(registries, *rules, **options):
    """`registries` are test registries, or pairs of one and some more settings."""
    pairs = [each if isinstance(each, tuple) else (each, {}) for each in registries]
    settings = {registry.host: registry.settings | more for registry, more in pairs}
    return {"registries": settings, "rules": list(rules), **options}


def rule(source, *destinations, prefix=False, **tags):
    return {"source": source, "destinations": list(destinations), "prefix": prefix, "tags": tags}


def run(job):
    events = []

    def emit(event):
        events.append(as_dict(event))

    async def work():
        async with asyncio.timeout(60), AsyncExitStack() as connections:
            spec = job if isinstance(job, JobSpec) else JobSpec.parse(job)
            emit(await runner.run(spec, emit, connections))

    uvloop.run(work())
    return Run(events)


def command_line(*words):
    """Runs the job that these arguments describe, with no cache."""
    return run(job_from(parse_arguments(["--cache=", *words])))


def inspect(host, settings):
    """The verdict of a connection test."""
    result = run({"action": "inspect", "registries": {host: settings}})
    (verdict,) = result.of("inspected")
    assert result.finished["failed"] == (verdict["result"] != "ok")
    assert PASSWORD not in json.dumps(result.events)
    return verdict


def sync(registries, *rules, **options):
    return run(job_for(registries, *rules, **options))


def mirror(source, *targets, name="app", tags=None, prefix=False, **options):
    """Copies one repository, or one prefix, to the same name in other registries."""
    ends = [(each[0] if isinstance(each, tuple) else each).host for each in (source, *targets)]
    only = rule(*(f"{host}/{name}" for host in ends), prefix=prefix, **(tags or {}))
    return sync([source, *targets], only, **options)


class Child(Run):
    """The tool behind a pipe."""

    def __init__(self, process):
        super().__init__([])
        self.process = process

    def tell(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def read_until(self, name):
        """Answers every checkpoint on the way."""
        for line in self.process.stdout:
            self.events.append(event := json.loads(line))
            if event["event"] == name:
                return event
            if event["event"] == "checkpoint":
                self.tell({"stored": event["n"]})
        raise AssertionError(f"no {name} event in {self.events}")

    def status(self):
        return self.process.wait(60)


@contextmanager
def child(job):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "--job"], **pipes) as process:
        try:
            tool = Child(process)
            tool.tell(job)
            yield tool
        finally:
            process.kill()
