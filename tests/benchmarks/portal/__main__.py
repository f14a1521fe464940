"""Fills a database, serves it with `transship serve`, and times what people do with it."""

import argparse
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import django

from tests.benchmarks.portal.report import print_live, print_pages
from tests.site.postgres import Postgres

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
PARTS = ["pages", "start", "syncs", "push", "export", "watchers"]


def measure(database, runs, parts):
    """Runs in a process of its own, as Django is set up only once. Gives each part's figures."""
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
        from tests.benchmarks.portal import site

        return site.measure(folder, runs, parts)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.portal", description=__doc__)
    parser.add_argument("--database", choices=DATABASES, nargs="+", default=list(DATABASES))
    sizes = "sizes of history; all but the largest get only their pages timed"
    parser.add_argument("--runs", type=int, nargs="+", default=[10_000, 100_000], help=sizes)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--every-page", action="store_true", help="list the quick requests too")
    options = parser.parse_args()
    pages, live = {}, {}
    for database in options.database:
        for runs in options.runs:
            parts = [part for part in options.only if part == "pages" or runs == max(options.runs)]
            if not parts:
                continue
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                figures = process.submit(measure, database, runs, parts).result()
            column = f"{DATABASES[database]}, {runs:,} runs"
            if "pages" in figures:
                pages[column] = figures.pop("pages")
            if figures:
                live[column] = figures
    if pages:
        print_pages(pages, options.every_page)
    if live:
        print_live(live)


if __name__ == "__main__":
    main()
