"""Real syncs between real registries, through the portal and beside it."""

import json
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from html import unescape
from itertools import count

from playwright.sync_api import sync_playwright

from portal.jobs.models import TaskRun
from tests.benchmarks.portal.report import summary
from tests.benchmarks.portal.visitor import Visitor, credentials_of
from tests.browser.conftest import QUIET
from tests.site.setup import RELEASE, add_plan, add_region, make_user
from tests.support import images
from tests.support.programs import require
from tests.support.registry import DockerRegistry
from tests.support.relay import Relay
from tests.support.waiting import wait_for
from tests.syncs.pushes.reporting import SECRET, events_path, set_secrets

ROUNDS, WATCHERS, SYNCS = 5, 50, 5
POLLER = re.compile(r'id="poll" hx-get="([^"]+)" hx-trigger="every (\d+)(m?s)"')
versions = (f"2.{n}" for n in count())


def add_regions(folder, stack):
    """East has the releases. West is 60 ms away, and so is slow, whose link takes 1.5 MB/s."""
    links = {"east": None, "west": Relay(), "slow": Relay(bandwidth=1_500_000)}
    registries = {}
    for name, link in links.items():
        relay = link and stack.enter_context(link)
        registries[name] = stack.enter_context(DockerRegistry(folder / name, relay=relay))
        add_region(name, registries[name])
    for version in ("1.4", *(f"3.{n}" for n in range(SYNCS))):
        for n in range(30):
            name = f"shop/{version}/service{n}"
            registries["east"].push(name, "v1", images.image(name, [images.layer(name, 200_000)]))
    return registries


def time_syncs(server, credentials, registries, folder):
    """The same release each way in turn, each time to a new path. The first round warms up."""
    visitor = Visitor(server, credentials)
    ways = {
        "`transship-sync`": lambda: _by_command(registries, folder),
        "the API": lambda: _by_api(visitor),
        "the admin": lambda: _by_admin(visitor),
    }
    rounds = [{name: way() for name, way in ways.items()} for _ in range(ROUNDS + 1)][1:]
    figures = {f"The sync by {name}, s": [each[name] for each in rounds] for name in ways}
    figures["Click to the tool's first line, s"] = _clicks(server, credentials)
    return {name: round(statistics.median(seconds), 2) for name, seconds in figures.items()}


def time_pushes(server, credentials, registries, folder):
    """From the end of a push of 1 MB until west has the tag, by the registry's own webhook."""
    origin, west, seconds = DockerRegistry(folder / "origin"), registries["west"], []
    with origin:
        add_region("origin", origin)
    set_secrets()
    add_plan("on push", "origin", path="pay", on_push=True)
    origin.webhook = server.url + events_path("origin"), SECRET
    with origin:
        for tag in (f"v{n}" for n in range(ROUNDS + 1)):
            origin.push("pay/api", tag, images.image(tag, [images.layer(tag, 1_000_000)]))
            began = time.monotonic()
            wait_for(partial(west.digest, "pay/api", tag))
            seconds.append(time.monotonic() - began)
    return {
        "A push to the tag in west, s": round(statistics.median(seconds[1:]), 2),
        "The slowest of those, s": round(max(seconds[1:]), 2),
    }


def time_click_during_export(server, credentials):
    """The export is the largest there is: every line of output, to xlsx."""
    visitor = Visitor(server, credentials)
    started = json.loads(visitor.post("/api/v1/exports", {"log_type": "output"}))
    export = TaskRun.objects.filter(pk=started["id"])
    wait_for(lambda: export.get().progress or export.get().is_finished)
    seconds = round(statistics.median(_clicks(server, credentials)), 2)
    outlasted = export.get().status == "running"
    visitor.post(f"/api/v1/exports/{started['id']}/cancel", {})
    wait_for(lambda: export.get().is_finished)
    name = "Click to the tool's first line during an export, s"
    return {name: seconds if outlasted else "the export ended first"}


def _by_command(registries, folder):
    east, west = registries["east"].host, registries["west"].host
    options = ["--newest", "1", "--plain-http", f"{east},{west}", "--cache", folder / "cache"]
    places = [f"{east}/shop/1.4/*", f"{west}/shop/{next(versions)}"]
    began = time.time()
    subprocess.run(
        [sys.executable, "-m", "tool", *options, *places], check=True, capture_output=True
    )
    return time.time() - began


def _by_api(visitor):
    began = time.time()
    reply = visitor.post("/api/v1/syncs", RELEASE | {"dst_version": next(versions)})
    return _finished_at(json.loads(reply)["id"]) - began


def _by_admin(visitor):
    plan = add_plan(version := next(versions), newest=1)
    plan.destinations.update(path=f"shop/{version}")
    began = time.time()
    visitor.post("/admin/syncs/syncplan/", {"action": "sync_now", "_selected_action": plan.pk})
    return _finished_at(visitor.location.split("/")[-2]) - began


def _finished_at(run_id):
    while not (run := TaskRun.objects.get(pk=run_id)).is_finished:
        time.sleep(0.2)
    assert run.status == "succeeded", run.message
    assert run.syncrun.copied == 30
    return run.finished_at.timestamp()


def _clicks(server, credentials):
    seconds = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=QUIET)
        page = browser.new_page()
        cookies = (pair.split("=") for pair in credentials["Cookie"].split("; "))
        page.context.add_cookies([{"name": n, "value": v, "url": server.url} for n, v in cookies])
        for _ in range(ROUNDS):
            page.goto(f"{server.url}/sync/")
            page.locator("[name=source_region]").select_option("east")
            for name, value in {"product": "shop", "version": "1.4"}.items():
                page.locator(f"[name=source_{name}]").fill(value)
            page.get_by_role("checkbox", name="west").check()
            page.locator("[name=dst_version]").fill(next(versions))
            began = time.monotonic()
            page.get_by_role("button", name="Sync", exact=True).click()
            page.wait_for_function("() => document.querySelector('#output .info')")
            seconds.append(time.monotonic() - began)
            _finished_at(page.url.split("/")[-2])
        browser.close()
    return seconds


def time_watchers(server, credentials):
    """Each watcher opens a run's page, and polls as that page tells it to until the run ends."""
    starter = Visitor(server, credentials)
    viewers = [credentials_of(make_user("Viewer", f"watcher{n}")) for n in range(WATCHERS - 1)]
    people = [credentials, *viewers]
    began = time.monotonic()
    bodies = (RELEASE | {"source_version": f"3.{n}", "dst_region": "slow"} for n in range(SYNCS))
    runs = [json.loads(starter.post("/api/v1/syncs", body))["id"] for body in bodies]
    openings = []

    def watch(number):
        time.sleep(number / WATCHERS)
        visitor, times = Visitor(server, people[number]), []
        text = visitor.get(f"/runs/{runs[number % SYNCS]}/")
        openings.append(visitor.milliseconds)
        while poller := POLLER.search(text):
            time.sleep(int(poller[2]) / (1000 if poller[3] == "ms" else 1))
            text = visitor.get(unescape(poller[1]), htmx=True)  # any error ends the benchmark
            times.append((time.monotonic() - began, visitor.milliseconds))
        return times

    with ThreadPoolExecutor(WATCHERS) as watchers:
        polls = [each for times in watchers.map(watch, range(WATCHERS)) for each in times]
    for run in runs:
        _finished_at(run)
    return {
        f"Polls of {WATCHERS} people watching {SYNCS} syncs, ms": summary([ms for _, ms in polls]),
        "The same, in the first 5 s": summary([ms for at, ms in polls if at <= 5]),
        "Opening their pages, ms": summary(openings),
        "Polls, none of which failed": len(polls),
    }
