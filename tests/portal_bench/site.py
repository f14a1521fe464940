"""One database of one size, and all that is measured on it."""

import os
import statistics
import time
from contextlib import ExitStack

from portal.startup import prepare_database
from tests.portal_bench import history, live, pages
from tests.portal_bench.visitor import Visitor, credentials_of, summary
from tests.site.server import Server
from tests.site.setup import add_plan, make_user

REPEATS = 20


def measure(folder, runs, parts):
    prepare_database()
    history.fill(runs)
    credentials, figures = credentials_of(make_user("Administrator")), {}
    with ExitStack() as stack:
        registries = live.add_regions(folder, stack)
        for name in ("mirror", *(f"plan{n}" for n in range(100))):
            add_plan(name)
        os.sync()  # or the disk's catching up is what gets measured
        if "start" in parts:
            figures |= _with_load("start", time_start, folder, credentials)
        server = stack.enter_context(_serve(folder))
        steps = {
            "pages": (time_pages, runs),
            "syncs": (live.time_syncs, registries, folder),
            "watchers": (live.time_watchers,),
        }
        for part, (step, *more) in steps.items():
            if part in parts:
                figures |= _with_load(part, step, server, credentials, *more)
    return figures


def _serve(folder):
    return Server(folder / "log", ["serve"], {"DATABASE_URL": os.environ.get("DATABASE_URL", "")})


def _with_load(part, step, *arguments):
    before = os.getloadavg()[0]
    figures = step(*arguments)
    return figures | {f"Load before and after {part}": f"{before:.1f}, {os.getloadavg()[0]:.1f}"}


def time_start(folder, credentials):
    seconds = []
    for _ in range(3):
        began = time.monotonic()
        with _serve(folder) as server:
            Visitor(server, credentials).get("/")
            seconds.append(time.monotonic() - began)
    return {"From `serve` to the first page, s": round(statistics.median(seconds), 2)}


def time_pages(server, credentials, runs):
    """Goes round all the paths again and again, so that a busy moment spreads over them all."""
    visitor, paths = Visitor(server, credentials), pages.paths(runs)
    times = {name: [] for name in paths}
    for _ in range(REPEATS):
        for name, path in paths.items():
            visitor.get(path, htmx=pages.POLL in path)
            times[name].append(visitor.milliseconds)
    times["All of these"] = [each for name in paths for each in times[name]]
    return {f"{name}, ms (median, 95%)": summary(each) for name, each in times.items()}
