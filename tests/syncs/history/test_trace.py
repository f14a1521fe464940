from datetime import timedelta

import pytest

from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from syncs.history.filters import ImageFilter
from tests.site.setup import make_user, sync_release
from tests.support import images
from tests.syncs.history.records import NOON, add_image, add_run, digest_of, link, listed

SENT, WHOLE, OLD = map(digest_of, ["sent", "whole", "old"])


@pytest.fixture
def image(db):
    run = add_run()
    add_image(run, "blog/2.0/front:latest")
    return add_image(
        run,
        source="east.test:5000/shop/1.4/api:V1",
        destination="west.test/store/live/backend:V1",
        digest=SENT,
        source_digest=WHOLE,
        previous_digest=OLD,
    )


@pytest.mark.parametrize(
    "text",
    [
        *(SENT, WHOLE, OLD, SENT[:12], SENT[7:], SENT[7:13], f" {SENT[7:19].upper()}… "),
        *(f"west.test/store/live/backend@{SENT}", "shop", "shop/1.4", "shop/1.4/api:V1", "api"),
        *("Backend:v1", "store/live/backend", "east.test:5000/shop/1.4/api"),
        "docker://west.test/store/live/backend:V1",
    ],
)
def test_an_image_is_found_by(image, signed_in, text):
    assert listed(signed_in("Viewer").get("/trace/", {"q": text})) == [image.pk]
    form = ImageFilter({"q": text})
    assert form.is_valid()
    assert list(form.rows()) == [image]


@pytest.mark.parametrize(
    "text", ["", "%", "sh_p", "north.test/shop", "west.test/shop", "sha256:0000", "api:v2", "页"]
)
def test_nothing_is_found_by(image, signed_in, text):
    assert listed(signed_in("Viewer").get("/trace/", {"q": text})) == []


@pytest.mark.parametrize("host", ["east.test", "west.test"])
def test_a_path_that_was_kept_is_found_on_either_host(signed_in, host):
    image = add_image(add_run())
    assert listed(signed_in("Viewer").get("/trace/", {"q": f"{host}/shop"})) == [image.pk]


def test_a_trace_shows_copies_and_offers_the_rest(signed_in):
    image, client = add_image(add_run(), outcome="unchanged"), signed_in("Viewer")
    page = client.get("/trace/?q=api")
    assert listed(page) == []
    assert 'href="?q=api&amp;outcome=">Show every outcome' in page.text
    assert listed(client.get("/trace/?q=api&outcome=")) == [image.pk]


@pytest.mark.parametrize("recent", [10, 2000])
@pytest.mark.parametrize("url", ["/trace/?q=shop&region=west", "/admin/syncs/imageresult/?q=shop"])
def test_pages_hold_every_match_once_by_time(signed_in, monkeypatch, url, recent):
    monkeypatch.setattr(ImageFilter, "RECENT", recent)
    client, run = signed_in("Auditor"), add_run()
    made = [
        add_image(run, f"{'shop' if n % 4 else 'blog'}/app:{n}", at=NOON + timedelta(n % 7))
        for n in range(160)
    ]
    made.sort(key=lambda image: (image.at, image.pk), reverse=True)
    expected = [image.pk for image in made if "shop" in image.source]
    pages = [client.get(url)]
    while older := link(pages[-1], "next"):
        pages.append(client.get(older))
    assert [pk for page in pages for pk in listed(page)] == expected
    assert listed(client.get(link(pages[2], "prev"))) == expected[50:100]


def test_a_real_copy_shows_who_sent_it_and_what_it_replaced(east, west, signed_in):
    old = images.image("older", [images.layer("older")])
    west.push("shop/1.4/api", "v1", old)
    run = sync_release(Caller(make_user("Operator", "ann"), Trigger.API))
    page = signed_in("Viewer").get("/trace/", {"q": old.digest[7:15]})
    assert len(listed(page)) == 1
    for fact in (east.release["shop/1.4/api"].digest, old.digest, "ann ·", f"/runs/{run.pk}/"):
        assert fact in page.text
