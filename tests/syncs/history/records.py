"""History that no worker had to make."""

import hashlib
import re
from datetime import UTC, datetime

from syncs.models import ImageResult, RunRegion, SyncRun
from syncs.models.request import Endpoint, SyncRequest
from syncs.releases.checks import RELEASE

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def digest_of(text):
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def request_for(path, regions, host="{}.test"):
    source, *destinations = (
        Endpoint(registry_id=None, host=host.format(name), region=name, path=path)
        for name in ("east", *regions)
    )
    return SyncRequest(source=source, destinations=destinations, selection=RELEASE)


def add_run(regions=("east", "west"), **fields):
    defaults = {"status": "succeeded", "trigger": "admin", "created_at": NOON, "title": "A sync"}
    defaults["request"] = request_for("shop/1.4", ["west"]).stored()
    run = SyncRun.objects.create(kind="sync", timeout=60, **defaults | fields)
    RunRegion.objects.bulk_create(RunRegion(run=run, name=name) for name in regions)
    return run


def add_image(run, path="shop/1.4/api:v1", **fields):
    defaults = {
        "source": f"east.test/{path}",
        "destination": f"west.test/{path}",
        "source_region": "east",
        "destination_region": "west",
        "source_digest": digest_of(path),
        "digest": digest_of(path),
        "outcome": "copied",
        "at": NOON,
    }
    return ImageResult.objects.create(run=run, **defaults | fields)


def listed(response):
    """The ids of the rows that a list shows, ours or the admin's."""
    assert response.status_code == 200
    boxes = r'name="(?:ids" form="export|_selected_action)" value="(\d+)"'
    return [int(number) for number in re.findall(boxes, response.text)]


def link(response, rel):
    found = re.search(rf'rel="{rel}" href="([^"]+)"', response.text)
    return found and response.request["PATH_INFO"] + found[1].replace("&amp;", "&")
