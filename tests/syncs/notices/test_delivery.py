"""What is sent when a sync ends, and to whom."""

import json

import pytest

from portal.jobs.models import Status, TaskRun
from syncs.models import NoticeTarget
from syncs.notices import messages
from tests.site.setup import RELEASE, output_of, start_release, work
from tests.support.certificates import Certificates
from tests.syncs.history.records import add_image
from tests.syncs.notices.receiving import add_target, deliver, end_sync


def test_a_real_sync_is_reported_with_a_valid_signature(
    east, west, receiver, settings, api, signed_in
):
    settings.SITE_URL = "https://transship.test"
    add_target(receiver.url)
    started = api("Operator")("syncs", RELEASE | {"taskid": "deploy-7"})
    run = TaskRun.objects.get(pk=started.json()["id"])
    work()
    (body,) = receiver.verified()
    assert (body["type"], body["id"], body["taskid"]) == ("sync.finished", run.pk, "deploy-7")
    assert (body["status"], body["message"]) == ("succeeded", "3 copied, 0 unchanged, 0 failed.")
    assert body["images"] == {"copied": 3, "unchanged": 0, "failed": 0}
    assert {result["destination"]: result["digest"] for result in body["results"]} == {
        f"{west.host}/{name}:v1": image.digest for name, image in east.release.items()
    }
    assert body["output"] == output_of(run)[-50:]
    assert body["url"] == f"https://transship.test/runs/{run.pk}/"
    whole_log = signed_in("Viewer").get(body["output_url"].removeprefix(settings.SITE_URL))
    assert "Attempt 1 started" in whole_log.text


@pytest.mark.parametrize(
    ("status", "told"),
    [
        (Status.SUCCEEDED, {"always"}),
        (Status.CANCELLED, {"always"}),
        (Status.FAILED, {"always", "failure"}),
        (Status.WAITING, set()),
    ],
)
def test_a_target_hears_of_every_end_or_of_failures_only(regions, status, told):
    for when in ("always", "failure"):
        add_target("http://unused.test", when, when=when)
    add_target("http://unused.test", "off", enabled=False)
    assert {notice.target_name for notice in end_sync(status).notices.all()} == told


def test_a_long_list_of_results_is_cut_with_failures_kept(regions, receiver, monkeypatch):
    monkeypatch.setattr(messages, "MOST_RESULTS", 2)
    add_target(receiver.url)
    run = start_release()
    for name, outcome in (("a", "copied"), ("b", "copied"), ("c", "failed")):
        add_image(run, name, outcome=outcome)
    deliver(end_sync(Status.FAILED, run))
    (body,) = receiver.verified()
    assert [result["outcome"] for result in body["results"]] == ["failed", "copied"]
    assert body["results_omitted"] == 1


def test_apprise_tells_people_what_failed_and_where_to_look(regions, receiver):
    add_target(f"json://{receiver.address}", kind="apprise")
    run = start_release()
    add_image(run, outcome="failed", error="配额已满")
    assert deliver(end_sync(Status.FAILED, run)).status == "succeeded"
    ((_, body),) = receiver.requests
    sent = json.loads(body)
    assert (sent["title"], sent["type"]) == ("Sync failed: shop/1.4 from east to west", "failure")
    assert "west.test/shop/1.4/api:v1: 配额已满" in sent["message"]
    assert sent["message"].endswith(f"http://portal.test/runs/{run.pk}/")


def test_a_receiver_s_certificate_is_checked(regions, start_receiver, tmp_path, monkeypatch):
    certificates = Certificates(tmp_path)
    receiver = start_receiver(tls=certificates.server_context())
    add_target(receiver.url)
    run = end_sync()
    assert "CERTIFICATE_VERIFY_FAILED" in deliver(run).message
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca_file))
    assert deliver(run).status == "succeeded"


def test_a_fault_in_queueing_leaves_the_sync_s_result(regions, monkeypatch):
    add_target("http://unused.test")
    monkeypatch.setattr(
        NoticeTarget, "name", property(lambda _: None, lambda *_: None)
    )  # unstorable
    monkeypatch.setattr(NoticeTarget, "__str__", lambda _: "a target")
    run = end_sync()
    assert (run.status, run.message, run.notices.count()) == ("succeeded", "It ended.", 0)
    assert "could not be queued" in output_of(run)[-1]
