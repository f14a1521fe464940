"""Finds and runs the programs that tests need."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

INSTALL = {
    "chromium": "apt-get install chromium",
    "cosign": "micromamba install -c conda-forge cosign",
    "crane": "micromamba install -c conda-forge crane",
    "docker-credential-pass": "apt-get install golang-docker-credential-helpers",
    "docker-registry": "apt-get install docker-registry",
    "gitea": "micromamba install -c conda-forge gitea",
    "gpg": "apt-get install gnupg",
    "gpgconf": "apt-get install gnupg",
    "helm": "micromamba install -c conda-forge kubernetes-helm",
    "initdb": "apt-get install postgresql",
    "nginx": "apt-get install nginx",
    "oras": "micromamba install -c conda-forge oras",
    "pass": "apt-get install pass",
    "pgbouncer": "apt-get install pgbouncer",
    "skopeo": "apt-get install skopeo",
    "soffice": "apt-get install libreoffice-calc-nogui",
    "time": "apt-get install time",
    "weed": "micromamba install -c conda-forge seaweedfs",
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


def run_client(program, *arguments, home, check=True, **variables):
    """Run a registry client in `home`, where it finds Docker's config.json and nothing of ours."""
    result = subprocess.run(
        [require(program), *arguments],
        cwd=home,
        env={"HOME": str(home), "DOCKER_CONFIG": str(home), **variables},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert not (check and result.returncode), result.stderr
    return result


@contextmanager
def running(command, **options):
    """Run a server, with an empty environment, until the block or this process ends."""
    process = subprocess.Popen(
        ["/bin/sh", "-c", WHILE_STDIN_IS_OPEN, "sh", *command],
        stdin=subprocess.PIPE,
        env={},
        start_new_session=True,
        **options,
    )
    try:
        yield
    finally:
        process.communicate(b"\n")
