"""Finds the programs that tests run."""

import os
import shutil
from pathlib import Path

import pytest

INSTALL = {
    "chromium": "apt-get install chromium",
    "crane": "micromamba install -c conda-forge crane",
    "docker-registry": "apt-get install docker-registry",
    "initdb": "apt-get install postgresql",
    "skopeo": "apt-get install skopeo",
    "time": "apt-get install time",
}


def require(program):
    """Return the program's path, or skip the test and say how to install it."""
    # Debian keeps PostgreSQL's server programs off PATH.
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = os.pathsep.join([*os.get_exec_path(), *map(str, postgresql)])
    path = shutil.which(program, path=folders)
    if path is None:
        pytest.skip(f"{program} is not on PATH. Install it with: {INSTALL[program]}")
    return path
