"""Watches SQLite's write lock from outside, as another writer meets it."""

import sqlite3
import threading
import time
from contextlib import closing

from django.db import connection


class LockWatcher(threading.Thread):
    """A context manager. `longest` is the longest that it has found the lock taken, in seconds."""

    def __init__(self):
        super().__init__()
        self.longest = 0.0
        self._file, self._done = connection.settings_dict["NAME"], threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self.join()

    def run(self):
        with closing(sqlite3.connect(self._file, timeout=0, isolation_level=None)) as database:
            free_at = time.monotonic()
            while not self._done.wait(0.005):
                try:
                    database.executescript("BEGIN IMMEDIATE; ROLLBACK")
                    free_at = time.monotonic()
                except sqlite3.OperationalError:
                    self.longest = max(self.longest, time.monotonic() - free_at)
