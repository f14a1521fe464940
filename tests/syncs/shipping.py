"""Steps that the tests of the inventory, drift and undo share. They use regions east and west."""

from portal.jobs.models import TaskRun
from syncs.drift.verifications import verify_region
from syncs.models import Region, SyncRun, Tag
from tests.site.setup import COMMAND, sync_release, work, worked
from tests.support import images

API = "shop/1.4/api"


def build(registry, seed, repository=API, tag="v1", **options):
    return registry.push(repository, tag, images.image(seed, **options))


def ship(east, seed, **changes):
    """Builds api:v1 anew and syncs the release. Returns the run, with that build as `build`."""
    image = build(east, seed)
    run = sync_release(**changes)
    run.build = image
    return run


def sync(call, **body):
    """Asks the API for a sync from east to west, or as `body` says, and runs it."""
    reply = call("syncs", {"source_region": "east", "dst_region": "west"} | body)
    assert reply.status_code == 202, reply.text
    work()
    found = reply.json()
    return (SyncRun if found["kind"] == "sync" else TaskRun).objects.get(pk=found["id"])


def verify(region="west", **options):
    return worked(verify_region(Region.named(region), COMMAND, **options))


def tag(path=f"{API}:v1", region="west"):
    return Tag.objects.get(path=path, registry__region__name=region)


def states(region="west"):
    tags = Tag.objects.listed().filter(registry__region__name=region)
    return {each.path.removeprefix("shop/1.4/"): each.state for each in tags}


def timeline(path=f"{API}:v1"):
    return list(tag(path).changes.order_by("pk").values_list("how", "digest"))


def result(run, name="api:v1"):
    return run.images.get(destination__endswith=f"/{name}")
