import pytest
from django.core.exceptions import ValidationError

from portal.jobs.kinds import job_for
from portal.jobs.pages import cancel_as
from syncs.models import ImageResult, SyncRun
from syncs.runs.follow_ups import confirm
from tests.site.setup import (
    COMMAND,
    RELEASE,
    act,
    add_plan,
    finished,
    hand_out,
    make_user,
    start_preview,
    start_release,
    work,
)
from tests.support import images
from tool.protocol.events import Chosen


def preview(client):
    url = client.post("/sync/", RELEASE | {"preview": ""}).url
    work("short")
    return client.get(url)


def test_it_shows_what_would_happen_and_writes_nothing(east, west, signed_in):
    east.push("shop/1.4/api", "old", images.image("old", created="2020-01-01T00:00:00Z"))
    west.push("shop/1.4/cart", "v1", east.release["shop/1.4/cart"])
    former = west.push("shop/1.4/web", "v1", images.image("former"))
    page = preview(signed_in("Operator"))
    changed, new, unchanged = page.context["images"]
    assert [row.outcome for row in (changed, new, unchanged)] == ["changed", "new", "unchanged"]
    assert changed.previous_digest == former.digest
    assert "1 tag older: old" in page.text
    assert "Sync these 3 images" in page.text
    assert {request.method for request in west.requests()} <= {"GET", "HEAD"}
    assert not ImageResult.objects.exists()


def test_confirming_copies_the_digests_shown_even_if_a_tag_moved(east, west, signed_in):
    client = signed_in("Operator")
    page = preview(client)
    east.push("shop/1.4/api", "v1", images.image("built later"))
    east.push("shop/1.4/added", "v1", images.image("added later"))
    for _ in range(2):  # a double click
        client.post(f"/runs/{page.context['run'].pk}/confirm/")
    work()
    run = SyncRun.objects.get()
    assert (run.status, run.copied, run.bytes_sent) == ("succeeded", 3, page.context["to_send"])
    west.assert_whole("shop/1.4/api", "v1", east.release["shop/1.4/api"].digest)


def test_every_plan_has_one(east, west, signed_in):
    client = signed_in("Operator")
    url = act(client, "preview", add_plan(exclude="c*")).url
    work()
    page = client.get(url)
    assert "2 new, 0 to overwrite, 0 unchanged" in page.text
    assert "cart" in page.context["left_out"][0].reason


def test_it_does_not_wait_behind_syncs(regions, settings):
    settings.JOB_LANES = {"sync": 1, "short": 1}
    start_release()
    hand_out("sync")
    run = start_preview(add_plan())
    assert hand_out("short")[0] == run.pk


def test_one_that_was_cut_off_cannot_be_confirmed(east, west):
    run = start_preview(add_plan())
    chosen = Chosen(f"{east.host}/a:1", f"{west.host}/a:1", images.image("a").digest)
    job_for(run).record([chosen])
    cancel_as(make_user("Operator"), run)
    with pytest.raises(ValidationError, match="nothing to sync"):
        confirm(finished(run), COMMAND)
