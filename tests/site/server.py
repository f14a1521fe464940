"""The `transship` command as a real process."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import connection

from tests.support.waiting import wait_for

TRANSSHIP = [sys.executable, "-m", "portal"]
ROOT = Path(__file__).parents[2]


def sharing_the_test_database():
    """The environment in which a command has the test's database, keys and data directory."""
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        url = f"sqlite:///{database['NAME']}"
    else:
        url = f"postgres://{database['USER']}@127.0.0.1:{database['PORT']}/{database['NAME']}"
    return {"DATABASE_URL": url, "TRANSSHIP_DATA_DIR": str(settings.DATA_DIR)}


def environment(variables):
    inherited = {k: v for k, v in os.environ.items() if k != "DATABASE_URL"}
    return inherited | {name: str(value) for name, value in variables.items()}


def transship(*arguments, **variables):
    """Runs a command to its end."""
    options = {"env": environment(variables), "cwd": ROOT, "timeout": 120}
    return subprocess.run([*TRANSSHIP, *arguments], capture_output=True, text=True, **options)


class Server:
    """A context manager around `transship serve`, `web` or `workers`."""

    def __init__(self, log, arguments, variables, command=TRANSSHIP, cwd=ROOT):
        self.log = log
        self._serves_pages = arguments[0] != "workers"
        bind = ["--bind", "127.0.0.1:0"] if self._serves_pages and "--bind" not in arguments else []
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*command, *arguments, *bind],
                env=environment(variables),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def started(self):
        if self._serves_pages:
            self.url = self.wait_to_say(r"Transship is at (\S+)/")[1]
        else:
            self.wait_to_say("Running the workers")
        return self

    __enter__ = started

    def __exit__(self, *error):
        self.stop()

    def wait_to_say(self, pattern):
        def said():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return wait_for(said)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(60)

    def kill(self):
        """Ends it and all below it at once."""
        if self.process.poll() is None:
            below = self.processes()
            kill(self.process.pid, *below)
            self.process.wait()
            wait_for(lambda: not is_alive(*below))

    def processes(self):
        """The command line of each process below it, by id."""
        listing = subprocess.check_output(["ps", "-eww", "-o", "pid=,ppid=,args="], text=True)
        rows = [line.split(None, 2) for line in listing.splitlines()]
        found = {self.process.pid: ""}
        while more := {int(p): c for p, up, c in rows if int(up) in found and int(p) not in found}:
            found |= more
        del found[self.process.pid]
        return found

    def pids(self, title):
        """The ids of the processes below it whose command line holds these words."""
        return sorted(pid for pid, command in self.processes().items() if title in command)

    def api(self, token, path, body=None):
        """Returns the status and the parsed reply."""
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        )
        try:
            reply = urllib.request.urlopen(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, json.load(reply)


def kill(*pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def is_alive(*pids):
    """Whether any of them is."""
    command = ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))]
    states = subprocess.run(command, capture_output=True, text=True).stdout.split()
    return any(not state.startswith("Z") for state in states)
