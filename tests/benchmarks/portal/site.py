"""One database of one size, and all that is measured on it."""

import os
import statistics
import time
from contextlib import ExitStack

from portal.server.startup import prepare_database
from tests.benchmarks.portal import history, live, other_jobs, pages
from tests.benchmarks.portal.visitor import Visitor, credentials_of
from tests.site.server import Server
from tests.site.setup import add_plan, make_user

REPEATS = 20


def measure(folder, runs, parts):
    prepare_database()
    administrator = make_user("Administrator")
    credentials, results = credentials_of(administrator), {}
    with ExitStack() as stack:
        registries = live.add_regions(folder, stack)
        populate(runs, administrator)
        os.sync()  # or the disk's catching up is what gets measured
        if "start" in parts:
            results["start"] = _with_load(time_start, folder, credentials)
        server = stack.enter_context(_serve(folder, credentials))
        steps = {
            "pages": (time_pages, runs),
            "syncs": (live.time_syncs, registries, folder),
            "push": (live.time_pushes, registries, folder),
            "export": (live.time_click_during_export,),
            "watchers": (live.time_watchers,),
        }
        for part, (step, *more) in steps.items():
            if part in parts:
                results[part] = _with_load(step, server, credentials, *more)
    return results


def populate(runs, administrator):
    """All that the pages show, but for the regions east and west."""
    history.fill(runs)
    other_jobs.add(administrator)
    other_jobs.add_large_release(max(runs * 3 // 100, 20))
    for name in ("mirror", *(f"plan{n}" for n in range(100))):
        add_plan(name)


def _serve(folder, credentials):
    variables = {
        "DATABASE_URL": os.environ.get("DATABASE_URL", ""),
        "TRANSSHIP_METRICS_TOKEN": credentials["Authorization"].removeprefix("Bearer "),
    }
    return Server(folder / "log", ["serve"], variables)


def _with_load(step, *arguments):
    before = os.getloadavg()[0]
    return step(*arguments), f"{before:.1f}, {os.getloadavg()[0]:.1f}"


def time_start(folder, credentials):
    seconds = []
    for _ in range(3):
        began = time.monotonic()
        with _serve(folder, credentials) as server:
            Visitor(server, credentials).get("/")
            seconds.append(time.monotonic() - began)
    return {"`serve` to the first page, s": round(statistics.median(seconds), 2)}


def time_pages(server, credentials, runs):
    """Goes round all the paths again and again, so that a busy moment spreads over them all."""
    visitor, paths = Visitor(server, credentials), pages.paths(runs)
    times = {name: [] for name in paths}
    for _ in range(REPEATS):
        for name, path in paths.items():
            visitor.get(path, htmx=pages.POLL in path)
            times[name].append(visitor.milliseconds)
    return times
