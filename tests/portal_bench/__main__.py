"""Fills a database, serves it with `transship serve`, and times what people do with it."""

import argparse
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import django

from tests.site.postgres import Postgres

DATABASES = ["sqlite", "postgresql"]
PARTS = ["pages", "start", "syncs", "watchers"]


def measure(database, runs, parts):
    """Runs in a process of its own, as Django is set up only once. Gives figures by name."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="transship-bench-")))
        os.environ.pop("DATABASE_URL", None)
        os.environ["TRANSSHIP_DATA_DIR"] = str(folder / "data")
        os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
        os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # beside Playwright's event loop
        if database == "postgresql":
            port = stack.enter_context(Postgres(durable=True)).port
            os.environ["DATABASE_URL"] = f"postgres://postgres@127.0.0.1:{port}/postgres"
        django.setup()
        from tests.portal_bench import site

        return site.measure(folder, runs, parts)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.portal_bench", description=__doc__)
    parser.add_argument("--database", choices=DATABASES, nargs="+", default=DATABASES)
    parser.add_argument("--runs", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    options = parser.parse_args()
    columns = {}
    for database in options.database:
        for runs in options.runs:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                figures = process.submit(measure, database, runs, options.only).result()
            columns[f"{database}, {runs:,} runs"] = figures
    print("| What |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in figures:
        print(f"| {name} |", " | ".join(str(each[name]) for each in columns.values()), "|")


if __name__ == "__main__":
    main()
