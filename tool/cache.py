"""A key-value cache in SQLite that runs share. It only saves requests, so it is safe to lose."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MAX_ROWS = 100_000
MAX_VALUE_LENGTH = 2_000
_SCHEMA = "CREATE TABLE IF NOT EXISTS hints (key TEXT PRIMARY KEY, value TEXT NOT NULL)"


class Cache:
    """Keeps new values in memory until `save`. After an error, it stops using the file."""

    def __init__(self, folder: str) -> None:
        self._path = Path(folder, "hints.sqlite3")
        self._usable = bool(folder)
        self._database: sqlite3.Connection | None = None
        self._unsaved: dict[str, str] = {}

    def get(self, key: str) -> str | None:
        if key in self._unsaved:
            return self._unsaved[key]
        with self._ignoring_errors():
            if database := self._open():
                row = database.execute("SELECT value FROM hints WHERE key = ?", (key,)).fetchone()
                return row and str(row[0])
        return None

    def set(self, key: str, value: str) -> None:
        if len(value) <= MAX_VALUE_LENGTH:
            self._unsaved[key] = value

    def close(self) -> None:
        self.save()
        if self._database:
            self._database.close()

    def save(self) -> None:
        rows, self._unsaved = self._unsaved.items(), {}
        with self._ignoring_errors():
            if rows and (database := self._open()):
                with database:  # a replaced row gets a new rowid, so the lowest are the oldest
                    database.executemany("REPLACE INTO hints VALUES (?, ?)", rows)
                    database.execute(
                        "DELETE FROM hints WHERE rowid <= (SELECT max(rowid) FROM hints) - ?",
                        (MAX_ROWS,),
                    )

    def _open(self) -> sqlite3.Connection | None:
        if self._usable and not self._database:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=0.5)
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute(_SCHEMA)
        return self._database if self._usable else None

    @contextmanager
    def _ignoring_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError):  # read-only, busy or deleted
            self._usable = False
        except sqlite3.DatabaseError:  # corrupt: the next run starts a new file
            self._usable = False
            with suppress(OSError):
                self._path.unlink()
