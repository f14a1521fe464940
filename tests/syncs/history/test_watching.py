import re
import uuid

import pytest
from django.core.cache import cache

from portal.jobs import views
from syncs.models import SyncRun
from tests.site.setup import HTMX
from tests.syncs.history.records import add_image, add_run


@pytest.fixture
def run(db, monkeypatch):
    monkeypatch.setattr(views, "SHARE_RESULTS_FOR", 3600)
    return add_run(status="running", lease_token=uuid.uuid4().hex)


def report(run, image, **changes):
    add_image(run, f"shop/{image}:v1")
    SyncRun.objects.filter(pk=run.pk).update(revision=run.images.count(), **changes)


def poll(client, run, revision):
    """The images that it brings, and the revision that the next poll will name."""
    text = client.get(run.get_absolute_url(), {"revision": revision}, headers=HTMX).text
    following = re.search(r"revision=(\d+)", text)
    return set(re.findall(r"shop/(\w+):v1", text)), following and int(following[1])


def test_watchers_share_results_for_a_moment_and_then_catch_up(run, signed_in):
    first, second = signed_in("Viewer"), signed_in("Auditor")
    report(run, "api")
    assert poll(first, run, 0) == ({"api"}, 1)
    report(run, "web")
    assert poll(second, run, 0) == ({"api"}, 1)
    cache.clear()
    assert poll(second, run, 1) == ({"api", "web"}, 2)
    assert poll(second, run, 2) == (set(), 2)


def test_shared_results_never_take_a_page_back(run, signed_in):
    client = signed_in("Viewer")
    report(run, "api")
    poll(client, run, 0)
    report(run, "web")
    assert "revision=1" in client.get(run.get_absolute_url()).text
    report(run, "mail")
    assert poll(client, run, 2) == (set(), 2)  # it had those from another process


def test_the_last_poll_brings_the_final_results(run, signed_in):
    client = signed_in("Viewer")
    report(run, "api")
    poll(client, run, 0)
    report(run, "web", status="succeeded")
    assert poll(client, run, 1) == ({"api", "web"}, None)
