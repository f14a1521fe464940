"""The life of one release: previewed, shipped, replaced, undone, promoted and verified."""

import time
from contextlib import ExitStack

from django_q.models import OrmQ

from portal.jobs import queue
from portal.jobs.models import Pause, TaskRun
from portal.server.startup import prepare_database
from syncs.drift.resolving import MAX_TAGS
from syncs.models import Region, SyncPlan, Tag
from tests.benchmarks.features.interfaces import API, Command, Pages
from tests.benchmarks.features.write_lock import LockWatcher
from tests.site.server import Server
from tests.site.setup import add_region, make_user
from tests.support.crane import CraneRegistry
from tests.support.images import image
from tests.support.waiting import wait_for

TAGS_A_REPOSITORY = 10
OLD, NEW, STRAY = image("old"), image("new"), image("stray")


def measure(folder, images, regions, only):
    """Yields each feature and interface, with its seconds: to the reply, to the end, and locked."""
    prepare_database()
    with ExitStack() as stack:
        site = Site(folder, stack, images, regions)
        operator, approver = make_user("Operator"), make_user("Administrator")
        server = stack.enter_context(Server(folder / "log", ["serve"], {}))
        plans = {"plans": [site.plan(number) for number in range(images // 2)]}
        command = Command(server, operator, folder)
        yield from timed(f"Apply {images // 2:,} plans", command, "apply", plans)
        yield from timed("Apply them again", command, "apply", plans)
        for kind in (API, Pages, Command):
            if not only or kind.__name__ in only:
                user, other = kind(server, operator, folder), kind(server, approver, folder)
                yield from shipping(site, user, other)
                yield from drift(site, user)
                yield from the_rest(user)


class Site:
    """East has the images. Each region in the west has a protected one, which asks for approval."""

    def __init__(self, folder, stack, images, regions):
        self.regions, self.registries = [f"west{number}" for number in range(regions)], {}
        self.protected = [f"prod{number}" for number in range(regions)]
        for name in ("east", *self.protected, *self.regions):
            (folder / name).mkdir()
            self.registries[name] = stack.enter_context(CraneRegistry(folder / name))
            add_region(name, host=self.registries[name].host, plain_http=True)
        Region.objects.filter(name__in=self.protected).update(approval=True)
        self.names = []
        for repository in (f"shop/1/app{n}" for n in range(images // TAGS_A_REPOSITORY)):
            self.registries["east"].push(repository, None, NEW)
            for tag in (f"v{n}" for n in range(TAGS_A_REPOSITORY)):
                self.registries["east"].push(repository, tag, OLD)
                self.names.append(f"{repository}:{tag}")

    def plan(self, number):
        return {"name": f"plan {number}", "source": f"east/p{number}", "destinations": self.regions}


def shipping(site, user, approver):
    to, replaced = (site.regions, user.name.lower()), [f"{n}@{NEW.digest}" for n in site.names]
    yield from timed("Preview a list", user, "ship", site.names, *to, True)
    if hasattr(user, "confirm"):
        yield from timed("Confirm it", user, "confirm", latest())
    else:
        yield from timed("Ship it", user, "ship", site.names, *to)
    yield from timed("Ship it again, unchanged", user, "ship", site.names, *to)
    promotion = latest(), site.regions[0], site.protected
    yield from timed("Promote it, up to approval", user, "promote", *promotion)
    if hasattr(user, "promote"):
        yield from timed("Cancel that", user, "cancel", latest())
        list(timed("Ask again", user, "promote", *promotion))
    yield from timed("Approve it", approver, "approve", latest())
    yield from timed("Replace every tag", user, "ship", replaced, *to)
    yield from timed("Undo that", user, "undo", latest())
    yield from timed("Preview an undo of that", user, "preview_undo", latest())
    yield from timed("Check the release", user, "check_release")


def drift(site, user):
    """Somebody else overwrites half of a region's tags. Half of those are restored."""
    if not hasattr(user, "verify"):
        return
    region, size = site.regions[0], min(len(site.names) // 4, MAX_TAGS)
    for name in site.names[: 2 * size]:
        site.registries[region].push(*f"{user.name.lower()}/{name}".split(":"), STRAY)
    yield from timed("Verify a region", user, "verify", region)
    changed = list(Tag.objects.filter(state="changed"))
    assert len(changed) == 2 * size
    yield from timed(f"Restore {size} tags", user, "resolve", changed[:size], "restore")
    yield from timed(f"Accept {size} tags", user, "resolve", changed[size:], "accept")


def the_rest(user):
    plans, first = list(SyncPlan.objects.all()), latest() + 1
    Pause.objects.create(lane="sync", actor="the benchmark")
    yield from timed(f"Queue {len(plans):,} plans in order", user, "start_in_order", plans)
    assert latest() + 1 - first == len(plans)
    yield from timed("Cancel the first, and so all", user, "cancel", first)
    queue.cancel(first, "the benchmark")  # for an interface that cannot
    Pause.objects.all().delete()
    yield from timed("Export the inventory", user, "export")
    yield from timed("Back up", user, "back_up")


def latest():
    return TaskRun.objects.latest("pk").pk


def timed(feature, interface, action, *arguments):
    """Yields one row, or none if the interface does not offer the action."""
    if not hasattr(interface, action):
        return
    before = TaskRun.objects.filter(status="failed").count()
    with LockWatcher() as lock:
        began = time.monotonic()
        getattr(interface, action)(*arguments)
        replied = time.monotonic()
        active = OrmQ.objects.exclude(key__in=Pause.objects.values("lane"))
        wait_for(lambda: not active.exists(), timeout=1800)
        done = time.monotonic()
    failed = TaskRun.objects.filter(status="failed").order_by("pk")[before:]
    assert not failed, failed[0].message
    yield feature, interface.name, replied - began, done - began, lock.longest
