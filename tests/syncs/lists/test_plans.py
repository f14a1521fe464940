"""Plans that hold a list, and the set-up of push events."""

from pathlib import Path

import pytest

from portal.audit.models import AuditEntry
from syncs.config.apply import apply
from syncs.models import Registry, SyncPlan
from tests.site.forms import send, url_of
from tests.site.setup import add_plan, start_plan, worked
from tests.syncs.pushes.reporting import SECRET, events_path, report
from tests.syncs.shipping import API

IMAGES = ["api:v1", {"source": "web:v1", "destination": "front:stable"}]
PLAN = {"name": "base", "source": "east/shop/1.4", "images": IMAGES, "destinations": ["west/base"]}


def test_a_plans_list_is_below_its_paths(east, west, api):
    saved = api("Operator")("plans", PLAN).json()
    assert saved["images"] == ["api:v1", "web:v1 -> front:stable"]
    assert worked(start_plan(SyncPlan.objects.get())).copied == 2
    assert west.digest("base/api", "v1") == east.release[API].digest
    assert west.tags("base/front") == ["stable"]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"images": "\r\napi:v1\r\nweb"}, "Line 3: "),
        ({"images": "# none yet"}, "names no image"),
        ({"images": "api:v1", "newest": 1}, "takes no other choice"),
    ],
)
def test_the_form_names_what_is_wrong_with_a_list(regions, signed_in, fields, error):
    assert error in send(signed_in("Operator"), url_of(add_plan()), **fields).text
    assert not SyncPlan.objects.get().images


def test_apply_sets_up_a_plan_on_push_and_the_page_shows_its_events(
    regions, signed_in, monkeypatch
):
    monkeypatch.setenv("EAST_EVENTS", SECRET)
    east = {"host": "east.test", "events_secret_env": "EAST_EVENTS"}
    document = {
        "regions": [{"name": "east", "registries": [east]}],
        "plans": [PLAN | {"on_push": True}],
    }
    apply(document, Path())
    assert {change.action for change in apply(document, Path()).values()} == {"keep"}
    client, url = signed_in("Administrator"), url_of(Registry.objects.get(host="east.test"))
    assert "None yet" in client.get(url).text
    send(client, url, connections=4)  # an empty box keeps the secret
    assert report(API)
    for reader in (client, signed_in("Operator")):
        page = reader.get(url).text
        assert f"http://testserver{events_path()}" in page
        assert f"A push to {API}" in page
        assert SECRET not in page
    assert SECRET not in str([*AuditEntry.objects.values(), *Registry.objects.values()])
