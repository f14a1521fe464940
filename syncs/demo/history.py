"""What happened before the demo's visitor came: a bad build to undo, and a tag that drifted."""

from django.conf import settings
from django_q.signing import SignedPackage

from portal.jobs.broker import LeaseBroker
from portal.jobs.runner import execute
from syncs.callers import HOST_COMMAND
from syncs.demo.images import layer, write_repository
from syncs.drift.verifications import verify_region
from syncs.models import Region, SyncPlan
from syncs.runs.submit import submit

PLAN = "pay 2.0 everywhere"


def make_history() -> None:
    """Runs real jobs, in this process, since the workers have yet to start."""
    for service in ("api", "ledger", "web"):
        _build("east", service, "good")
    _sync()
    _build("east", "api", "bad")
    _sync()
    _build("south", "web", "pushed by hand")
    for name in ("west", "south"):
        verify_region(Region.named(name), HOST_COMMAND)
    _work("verify")


def _build(region: str, service: str, build: str) -> None:
    folder = settings.DATA_DIR / "layouts" / region / "pay/2.0" / service
    layers = [layer(f"{service}-{build}", 50_000)]
    write_repository(folder, {"2.0.0": ("2026-08-10T09:00:00Z", layers)})


def _sync() -> None:
    submit([SyncPlan.named(PLAN).request()], HOST_COMMAND)
    _work("sync")


def _work(lane: str) -> None:
    while leased := LeaseBroker(lane).dequeue():
        execute(*SignedPackage.loads(leased[0][1])["args"])
