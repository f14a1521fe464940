"""A delivery that fails is tried again, shows on its sync, and never shows its URL."""

from datetime import timedelta

import pytest
from django.utils import timezone
from django_q.models import OrmQ

from portal.encryption import encrypt
from syncs.models.notices import NoticeTarget
from syncs.notices import job
from tests.site.setup import finished, output_of, work
from tests.support.waiting import free_port, wait_for
from tests.syncs.notices.receiving import SECRET, TOKEN, add_target, deliver, end_sync


def test_attempts_back_off_and_carry_the_same_message(regions, receiver):
    add_target(receiver.url)
    receiver.statuses = [500, 429]
    run = end_sync()
    for status, delay in ((500, 5), (429, 30)):
        notice = deliver(run)
        assert notice.message == f"The receiver answered {status}. Trying again after {delay} s."
        assert notice.queue_entry.lock >= notice.started_at + timedelta(seconds=delay - 1)
    work()
    assert len(receiver.requests) == 2
    assert deliver(run).status == "succeeded"
    first, *later = receiver.verified()
    assert later == [first, first]
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 1


def test_giving_up_leaves_the_sync_s_result(regions, receiver, monkeypatch):
    monkeypatch.setattr(job, "RETRY_AFTER", (0,))
    add_target(receiver.url)
    receiver.statuses = [503, 503]
    run = end_sync()
    notice = deliver(run)
    assert notice.message == "The receiver answered 503. Gave up after 2 attempts."
    run.refresh_from_db()
    assert (notice.status, run.status, run.message) == ("failed", "succeeded", "It ended.")


def test_a_notice_survives_a_restart(transactional_db, regions, receiver, start_server):
    add_target(receiver.url)
    receiver.statuses = [502] * 100
    notice = end_sync().notices.get()
    server = start_server("workers")
    wait_for(lambda: receiver.requests)
    server.stop()
    receiver.statuses.clear()
    OrmQ.objects.update(lock=timezone.now())
    start_server("serve")
    assert finished(notice).status == "succeeded"
    assert len(receiver.verified()) >= 2
    assert receiver.verified()[-1]["url"].startswith("http://portal.test/")  # not --bind's
    assert TOKEN not in server.log.read_text()


@pytest.mark.parametrize(
    ("scheme", "status", "cause"),
    [
        ("http", 404, "answered 404"),
        ("http", 307, "a redirect, which is not followed"),
        ("http", None, "Connection refused"),
        ("https", 200, "TLS with the receiver failed"),
        ("json", 403, "answered 403"),
        ("json", None, "could not be reached"),
    ],
)
def test_a_failure_is_named_without_the_url(regions, receiver, signed_in, scheme, status, cause):
    address = receiver.address if status else f"127.0.0.1:{free_port()}/{TOKEN}"
    add_target(
        f"{scheme}://me:{TOKEN}@{address}", kind="apprise" if scheme == "json" else "webhook"
    )
    receiver.statuses = [status]
    run = end_sync()
    notice = deliver(run)
    client = signed_in("Administrator")
    pages = [client.get(each.get_absolute_url()).text for each in (run, notice)]
    assert all(cause in page for page in pages)
    seen = repr([pages, output_of(notice), notice.request, notice.title])
    assert not any(secret in seen for secret in (TOKEN, SECRET, address.partition("/")[0]))
    assert len(receiver.requests) <= 1


def test_a_retry_goes_to_the_corrected_url(regions, receiver):
    add_target(f"http://127.0.0.1:{free_port()}/")
    run = end_sync()
    assert deliver(run).status == "waiting"
    NoticeTarget.objects.update(url=encrypt(receiver.url))
    assert deliver(run).status == "succeeded"


def test_nothing_goes_to_a_target_that_was_deleted_or_disabled(regions, receiver):
    gone, _ = add_target(receiver.url, "a"), add_target(receiver.url, "b")
    run = end_sync()
    gone.delete()
    NoticeTarget.objects.update(enabled=False)
    work()
    assert [notice.message for notice in run.notices.order_by("pk")] == [
        "Not sent, as its target was deleted.",
        "Not sent, as its target was disabled.",
    ]
    assert receiver.requests == []


def test_a_target_whose_url_went_with_a_lost_key_says_so(regions):
    add_target("http://unused.test")
    NoticeTarget.objects.update(url="", secret="")
    assert deliver(end_sync()).message == "Not sent, as its target's URL must be entered again."


def test_the_section_polls_for_as_long_as_a_notice_is_open(regions, receiver, signed_in):
    add_target(receiver.url)
    run, client = end_sync(), signed_in("Viewer")
    url = f"/runs/{run.pk}/notices/"
    assert f'hx-get="{url}"' in client.get(run.get_absolute_url()).text
    deliver(run)
    section = client.get(url).text
    assert ("Delivered" in section, "hx-get" in section) == (True, False)
