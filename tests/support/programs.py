"""Finds and runs the programs that tests need."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

INSTALL = {
    "chromium": "apt-get install chromium",
    "crane": "micromamba install -c conda-forge crane",
    "docker-registry": "apt-get install docker-registry",
    "initdb": "apt-get install postgresql",
    "nginx": "apt-get install nginx",
    "pgbouncer": "apt-get install pgbouncer",
    "skopeo": "apt-get install skopeo",
    "time": "apt-get install time",
}

# Runs a command until a line or the end of stdin, which comes even if this process is killed.
WHILE_STDIN_IS_OPEN = '"$@" & read -r _; kill -KILL $!; wait'


def require(program):
    """Return the program's path, or skip the test and say how to install it."""
    # Debian keeps nginx and PostgreSQL's server programs off a user's PATH.
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", *map(str, postgresql)])
    path = shutil.which(program, path=folders)
    if path is None:
        pytest.skip(f"{program} is not on PATH. Install it with: {INSTALL[program]}")
    return path


@contextmanager
def running(command, **streams):
    """Run a server, with an empty environment, until the block or this process ends."""
    process = subprocess.Popen(
        ["/bin/sh", "-c", WHILE_STDIN_IS_OPEN, "sh", *command],
        stdin=subprocess.PIPE,
        env={},
        start_new_session=True,
        **streams,
    )
    try:
        yield
    finally:
        process.communicate(b"\n")
