"""Installs the released version, and has it make a site with one of everything.

Each run copies a product of its own, so that no test depends on what another has done.
"""

import json
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlencode

from tests.site.server import ROOT
from tests.support import images
from tests.support.waiting import wait_for
from tests.upgrade.site import PATIENCE

COMMIT = "ef17d4c"
PASSWORD = "quince-Ladder-9052"
WEBHOOK_SECRET = "whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhlLXRlc3Rz"
PRODUCTS = (
    *("nightly", "shop", "keyed", "failed", "retried", "checked"),
    *("previewed", "confirmed", "running", "waiting"),
)
PLANS = [
    {
        "name": "nightly",
        "source": "east/nightly/1.0",
        "destinations": ["west"],
        "newest": 1,
        "schedule": "30 2 29 2 *",  # only on leap days, so that the tests decide when it fires
        "time_zone": "Asia/Shanghai",
    },
    {
        "name": "shop everywhere",
        "source": "east/shop/1.0",
        "destinations": ["west", "north/mirror"],
        "repositories": ["api", "web"],
        "tags": ["v*"],
        "exclude_tags": ["v0"],
        "deep": True,
        "timeout": 1800,
    },
]

ADD_USER = f"""
import sys, portal
from django.contrib.auth.models import Group, User
from portal.models import ApiToken
assert portal.__file__.startswith(sys.prefix), portal.__file__
user = User.objects.create_user("ann", password={PASSWORD!r}, is_staff=True)
user.groups.add(Group.objects.get(name="Administrator"))
print(ApiToken.issue(user))
"""


def install(folder):
    """Returns the released `transship` command, in a virtual environment of its own."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-I", "-m", "pip", "--python", folder / "bin/python"]
    # Older versions of pip refuse an extra with a URL that names no host.
    requirement = f"transship[postgres] @ git+file://localhost{ROOT}@{COMMIT}"
    subprocess.run([*pip, "install", "--quiet", requirement], cwd=folder, check=True)
    return [folder / "bin/transship"]


def release(product, **more):
    """The fields of a sync of this product, for the API or the form."""
    source = {"source_region": "east", "source_product": product, "source_version": "1.0"}
    return source | {"dst_region": "west"} | more


def make_site(site, transship, regions, receiver):
    """Leaves the site as a power cut would, with every lane paused.

    Returns what the tests compare with: `ids` of runs by name, source `images` by repository as
    they were first pushed, and the `plans`, `records`, `pages` and `export` as this version gave
    them.
    """
    old = SimpleNamespace(ids={}, images=_push_images(regions.east))
    _set_up(site, transship, regions)
    with site.serving(transship, "released.log"):
        site.page("/login/")
        site.post("/login/", username="ann", password=PASSWORD)
        _finish_syncs(site, old, regions.east)
        _finish_other_jobs(site, old)
        _fail_a_notice(site, old, receiver)
        _leave_unfinished(site, old, regions.north)
        old.plans = site.api("plans")["results"]
        old.records = {run["id"]: site.record(run["id"]) for run in site.api("runs")["results"]}
        every_job = site.sql("SELECT id FROM jobs_taskrun WHERE kind <> 'export'")
        old.pages = {run_id: site.page(f"/runs/{run_id}/") for (run_id,) in every_job}
    assert _status(site, old.ids["running"]) == "running"
    site.sql("UPDATE syncs_registry SET bandwidth = ''")
    site.sql(  # in place of waiting for the dead worker's lease to expire
        "UPDATE django_q_ormq SET lock = '2020-01-01 00:00:00' WHERE id ="
        f" (SELECT queue_entry_id FROM jobs_taskrun WHERE id = {old.ids['running']})"
    )
    # The failures' cause is gone, and tags move that earlier choices must not follow.
    for product in ("failed", "retried"):
        regions.east.push(f"{product}/1.0/web", "v1", old.images[f"{product}/1.0/web"])
    for product in ("failed", "retried", "checked", "previewed", "confirmed", "running"):
        regions.east.push(f"{product}/1.0/web", "v1", images.image(f"{product} moved"))
    return old


def _push_images(east):
    repositories = [f"{product}/1.0/{name}" for product in PRODUCTS for name in ("api", "web")]
    pushed = {repository: images.image(repository) for repository in repositories}
    pushed["running/1.0/web"] = images.image("large", [images.layer("large", 10_000_000)])
    for repository, image in pushed.items():
        east.push(repository, "v1", image)
    for repository in ("failed/1.0/web", "retried/1.0/web"):
        east.delete_blob(repository, pushed[repository].blobs[-1].digest)
    return pushed


def _set_up(site, transship, regions):
    entries = [
        {"name": name, "registries": [{"host": registry.host, **registry.settings}]}
        for name, registry in vars(regions).items()
    ]
    (site.folder / "setup.json").write_text(json.dumps({"regions": entries, "plans": PLANS}))
    site.command(transship, "apply", "setup.json")
    site.token = site.command(transship, "shell", "--no-imports", "-c", ADD_USER)


def _finish_syncs(site, old, east):
    plans = {plan["name"]: plan["id"] for plan in site.api("plans")["results"]}
    sync_shop = f"plans/{plans['shop everywhere']}/sync"
    ids = old.ids
    ids["plan"] = site.api(sync_shop, {})["id"]
    ids["keyed"] = site.api("syncs", release("keyed", taskid="build-812"))["id"]
    ids["failed"] = site.api("syncs", release("failed"))["id"]
    ids["failed too"] = site.api("syncs", release("retried"))["id"]
    ids["scheduled"] = site.fire_schedule()
    for name, run_id in ids.items():
        site.finished(run_id, "failed" if name.startswith("failed") else "succeeded")
    east.push("shop/1.0/web", "v1", images.image("shop moved"))
    ids["moved a tag"] = site.finished(site.api(sync_shop, {})["id"])["id"]


def _finish_other_jobs(site, old):
    ids = old.ids
    ids["preview"] = site.start("/sync/", **release("previewed", preview=""))
    ids["confirmed preview"] = site.start("/sync/", **release("confirmed", preview=""))
    site.post(f"/releases/?{urlencode(release('checked'))}")
    [(ids["check"],)] = site.sql("SELECT id FROM jobs_taskrun WHERE kind = 'check'")
    [(registry,)] = site.sql("SELECT min(id) FROM syncs_registry")
    action = {"action": "test_connection", "_selected_action": registry}
    ids["connection test"] = site.start("/admin/syncs/registry/", **action)
    ids["export"] = site.api("exports", {"log_type": "images", "format": "csv"})["id"]
    wait_for(
        lambda: not site.sql("SELECT id FROM jobs_taskrun WHERE finished_at IS NULL"), PATIENCE
    )
    for name in ("preview", "confirmed preview", "check", "connection test"):
        assert _status(site, ids[name]) == "succeeded", name
    old.export = site.finished(ids["export"], kind="exports")


def _fail_a_notice(site, old, receiver):
    target = {"name": "pager", "kind": "webhook", "when": "failure", "enabled": "on"}
    secrets = {"new_url": receiver.url, "new_secret": WEBHOOK_SECRET}
    site.post("/admin/syncs/noticetarget/add/", **target, **secrets)
    old.ids["retry"] = site.api(f"runs/{old.ids['failed']}/retry", {})["id"]
    site.finished(old.ids["retry"], "failed")
    wait_for(lambda: receiver.refused, PATIENCE)
    site.post("/workers/short/", action="pause")
    [(old.ids["notice"],)] = site.sql("SELECT id FROM jobs_taskrun WHERE kind = 'notice'")
    wait_for(lambda: _status(site, old.ids["notice"]) == "waiting", PATIENCE)


def _leave_unfinished(site, old, north):
    ids = old.ids
    # At this rate the large layer takes over three minutes.
    site.sql(f"UPDATE syncs_registry SET bandwidth = '50 kB' WHERE host = '{north.host}'")
    ids["running"] = site.api("syncs", release("running", dst_region="north"))["id"]
    wait_for(lambda: site.api(f"runs/{ids['running']}")["images"]["copied"], PATIENCE)
    wait_for(lambda: north.requests("POST", "running/1.0/web/blobs/uploads/"), PATIENCE)
    for lane in ("sync", "export"):
        site.post(f"/workers/{lane}/", action="pause")
    ids["waiting"] = site.api("syncs", release("waiting"))["id"]
    ids["waiting confirmation"] = site.start(f"/runs/{ids['confirmed preview']}/confirm/")
    ids["waiting retry"] = site.api(f"runs/{ids['failed too']}/retry", {})["id"]
    all_that_match = {"action": "export_jsonl", "select_across": 1, "_selected_action": 1}
    ids["waiting export"] = site.start("/admin/syncs/imageresult/?q=keyed/1.0", **all_that_match)


def _status(site, run_id):
    return site.sql(f"SELECT status FROM jobs_taskrun WHERE id = {run_id}")[0][0]
