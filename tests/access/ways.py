"""Every way to start a sync. Each takes a person and the things of test_every_way_to_sync.py."""

from contextlib import suppress

from django.core.management import CommandError, call_command

from syncs.plans.schedules import fire_due
from tests.site.setup import RELEASE, act, lapse
from tests.syncs.pushes.reporting import report
from tests.syncs.shipping import API

ROUTE = {"source_region": "east", "dst_region": "west"}


def page(path, data=lambda things: {}):
    return lambda person, things: person.post(path.format(**vars(things)), data(things))


def api(path, body=lambda things: {}):
    return lambda person, things: person.api(path.format(**vars(things)), body(things))


def action(name):
    return lambda person, things: act(person, name, things.plan)


def push(person, things):
    for run in report(API):
        lapse(run)  # in place of waiting for the rest of a burst


def promotion(things):
    return {"from_run": things.staged, "dst_region": "west", "dst_path": "shop/1.4"}


def command(person, things):
    with suppress(CommandError):
        call_command("sync", things.plan.name)


# By the line of rights.py or the admin's action, and then by what is sent to it.
WAYS = {
    "POST /sync/": page("/sync/", lambda things: RELEASE),
    "POST /sync-images/": page("/sync-images/", lambda things: ROUTE | {"images": f"{API}:v1"}),
    "POST /runs/{failure}/promote/": page("/runs/{staged}/promote/", promotion),
    "POST /runs/{preview}/confirm/": page("/runs/{preview}/confirm/"),
    "POST /runs/{preview}/confirm/ of a check": page("/runs/{check}/confirm/"),
    "POST /batches/{batch}/confirm/": page("/batches/{batch}/confirm/"),
    "POST /runs/{failure}/repeat/": page("/runs/{failure}/repeat/"),
    "POST /runs/{failure}/repeat/ failed": page(
        "/runs/{failure}/repeat/", lambda _: {"failed": ""}
    ),
    "POST /runs/{failure}/repeat/ plan": page("/runs/{failure}/repeat/", lambda _: {"plan": ""}),
    "POST /runs/{preview}/confirm/ of an undo": page("/runs/{undo_preview}/confirm/"),
    "POST /inventory/resolve/": page(
        "/inventory/resolve/", lambda things: {"seen": "{id} {found_digest}".format(**things.drift)}
    ),
    "POST /api/v1/syncs": api("syncs", lambda things: RELEASE),
    "POST /api/v1/syncs of a rename": api(
        "syncs", lambda things: ROUTE | {"images": [f"shop/staged/api:v1 -> {API}"]}
    ),
    "POST /api/v1/syncs of tags": api("syncs", lambda things: RELEASE | {"tags": ["v1"]}),
    "POST /api/v1/syncs of a promotion": api("syncs", promotion),
    "POST /api/v1/syncs of a plan": api("syncs", lambda things: {"plan": things.plan.name}),
    "POST /api/v1/batches": api("batches", lambda things: {"syncs": [RELEASE]}),
    "POST /api/v1/batches of plans": api("batches", lambda things: {"plans": [things.plan.name]}),
    "POST /api/v1/plans/{syncplan}/sync": api("plans/{plan.pk}/sync"),
    "POST /api/v1/runs/{preview}/confirm": api("runs/{preview}/confirm"),
    "POST /api/v1/runs/{failure}/again": api("runs/{failure}/again"),
    "POST /api/v1/runs/{failure}/retry": api("runs/{failure}/retry"),
    "POST /api/v1/runs/{failure}/undo": api("runs/{shipped}/undo"),
    "POST /api/v1/tags/restore": api("tags/restore", lambda things: {"tags": [things.drift]}),
    "sync_now": action("sync_now"),
    "sync_until_failure": action("sync_until_failure"),
    "schedule": lambda person, things: fire_due(things.plan.next_due),
    "push": push,
    "command": command,
}
RESTORES = {"POST /inventory/resolve/", "POST /api/v1/tags/restore"}

# What else only those who start syncs may do. None of it makes a sync.
NOT_SYNCS = (
    *("cancel", "dismiss", "verify", "lift", "blocks", "accept", "skip-approval", "/workers/"),
    *("/releases/", "preview", "test_connection", "POST /runs/{failure}/undo/"),
)
