"""On SQLite: what an idle schedule stores, and what a stalled queue costs."""

import os
import tempfile
import time
from pathlib import Path

import click
import django

from tests.support import images
from tests.support.registry import DockerRegistry


@click.command(help=__doc__)
def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("DATABASE_URL", None)
        os.environ["TRANSSHIP_DATA_DIR"] = f"{folder}/data"
        os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
        os.environ["TRANSSHIP_QUEUE_LIMIT"] = "5000"
        django.setup()
        from portal.server.startup import prepare_database

        prepare_database()
        with DockerRegistry(Path(folder, "a")) as east, DockerRegistry(Path(folder, "b")) as west:
            measure_unchanged(east, west)
        measure_queue()


def measure_unchanged(east, west, runs=20):
    from django.db import connection

    from tests.site.setup import add_plan, add_region, start_plan, worked

    def stored_bytes():
        ask = connection.cursor().execute
        pages, free, size = (
            ask(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * size

    add_region("east", east), add_region("west", west)
    for number in range(300):
        east.push(f"shop/1.4/app{number % 10}", f"v{number}", images.image(number))
    plan = add_plan()
    assert worked(start_plan(plan)).copied == 300
    before = stored_bytes()
    assert all(worked(start_plan(plan)).unchanged == 300 for _ in range(runs))
    click.echo(f"A run of 300 unchanged images: {(stored_bytes() - before) / runs / 1000:.1f} kB")


def measure_queue():
    from portal.jobs.broker import LeaseBroker
    from syncs.runs.submit import submit
    from tests.site.setup import COMMAND, add_plan, add_region

    regions = [add_region(f"r{number}").region.name for number in range(3)]
    names = [f"app{number}" for number in range(100)]
    wide = add_plan("wide", to=regions, repositories=" ".join(names)).request()
    for _ in range(1000):
        submit([wide], COMMAND)
    broker = LeaseBroker("sync")
    assert broker.dequeue()  # the run that all the others wait for
    assert not broker.dequeue()
    began, cpu = time.monotonic(), time.process_time()
    assert not any(broker.dequeue() for _ in range(50))
    share = (time.process_time() - cpu) / (time.monotonic() - began)
    click.echo(f"1,000 waiting runs of 300 paths: {share:.1%} of a core")


if __name__ == "__main__":
    main()
