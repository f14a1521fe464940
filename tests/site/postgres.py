"""A real PostgreSQL server on a loopback port."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import require
from tests.support.waiting import free_port


class Postgres:
    """A context manager. User postgres needs no password."""

    def __init__(self, durable=False):
        self._durable = durable
        self._programs = Path(require("initdb")).resolve().parent
        self._owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.port = free_port()

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="transship-postgres-")
        if self._owner:
            shutil.chown(self._folder, self._owner)
        self.run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync", "data")
        self.start()
        return self

    def __exit__(self, *error):
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -k . -h 127.0.0.1 -c fsync={self._durable} -N 200"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        self.run("pg_ctl", "stop", "-D", "data", "-m", mode)

    @contextmanager
    def frozen(self):
        """Its processes stop, and its connections stay open."""
        main = Path(self._folder, "data/postmaster.pid").read_text().split()[0]
        os.kill(int(main), signal.SIGSTOP)
        children = subprocess.check_output(["ps", "-o", "pid=", "--ppid", main]).split()
        try:
            subprocess.run(["kill", "-STOP", *children])
            yield
        finally:
            subprocess.run(["kill", "-CONT", main, *children], stderr=subprocess.DEVNULL)

    def new_database(self):
        """Returns its URL."""
        self.run("createdb", name := f"site_{secrets.token_hex(4)}")
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"

    def run(self, program, *arguments):
        subprocess.run(
            [self._programs / program, *arguments],
            user=self._owner,
            cwd=self._folder,
            env={"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGUSER": "postgres"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
