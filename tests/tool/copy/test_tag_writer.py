"""No tag is written blind."""

import threading

import pytest

from tests.support.images import image
from tests.tool.faulty import error
from tests.tool.running import job_for, mirror, run

OURS, OLD, THEIRS = image("ours"), image("old"), image("theirs")


@pytest.fixture
def meanwhile(source, target, monkeypatch):
    """Somebody pushes THEIRS to app:v1 while our blobs are on their way, which takes a while."""
    monkeypatch.setattr("tool.copy.tag_writer.FRESH_SECONDS", 0.3)

    def push_and_linger(call):
        target.push("app", "v1", THEIRS)
        threading.Event().wait(0.35)
        return call.usual()

    source.push("app", "v1", OURS)
    target.push("app", "v1", OLD)
    source.fault("GET .*/blobs/", push_and_linger, times=1)


def pinned(source, target, expected):
    names = {"source": f"{source.host}/app:v1", "destination": f"{target.host}/app:v1"}
    spec = names | {"source_digest": OURS.digest, "expected": expected}
    return run(job_for([source, target], images=[spec]))


def test_a_fresh_sync_records_what_it_really_replaced(source, target, meanwhile):
    result = mirror(source, target)
    assert (result.image["outcome"], result.image["previous"]) == ("copied", THEIRS.digest)
    assert [event["previous"] for event in result.of("moving")] == [OLD.digest, THEIRS.digest]


def test_an_earlier_choice_leaves_what_arrived_during_its_copy(source, target, meanwhile):
    result = pinned(source, target, OLD.digest).image
    assert (result["cause"], result["found"]) == ("conflict", THEIRS.digest)
    assert target.digest("app", "v1") == THEIRS.digest


def test_a_read_beside_the_last_upload_is_repeated_if_that_lingers(source, target, monkeypatch):
    monkeypatch.setattr("tool.copy.tag_writer.FRESH_SECONDS", 0.3)
    source.push("app", "v1", OURS)
    target.push("app", "v1", OLD)
    reads, were_early = threading.Semaphore(0), []

    def count_read(call):
        reply = call.usual()
        reads.release()
        return reply

    def push_and_linger(call):
        call.body()
        were_early.extend(reads.acquire(timeout=30) for _ in range(2))
        target.push("app", "v1", THEIRS)
        threading.Event().wait(0.35)
        return call.usual()

    target.fault("HEAD .*/manifests/v1", count_read)
    target.fault("PUT .*/uploads/", push_and_linger, times=1)
    assert mirror(source, target).image["previous"] == THEIRS.digest
    assert were_early == [True, True]


@pytest.mark.parametrize(
    ("there", "expected", "outcome"),
    [
        (None, "", "copied"),
        (OLD, OLD.digest, "copied"),
        (OURS, OLD.digest, "unchanged"),
        (OLD, "", "failed"),
        (None, OLD.digest, "failed"),
    ],
)
def test_a_tag_must_have_the_expected_digest_or_the_wanted(
    source, target, there, expected, outcome
):
    source.push("app", "v1", OURS)
    if there:
        target.push("app", "v1", there)
    assert pinned(source, target, expected).image["outcome"] == outcome
    assert bool(target.requests("PUT")) == (outcome == "copied")


def lose_the_reply(call):
    call.usual()
    return error(502)


def test_a_write_whose_reply_is_lost_is_settled_by_reading(source, target):
    source.push("app", "v1", OURS)
    target.push("app", "v1", OLD)
    target.fault("PUT .*/manifests/v1", lose_the_reply)
    result = mirror(source, target).image
    assert (result["outcome"], result["previous"]) == ("copied", OLD.digest)


def test_a_write_that_cannot_be_settled_says_so(source, target):
    def vanish(call):
        target.fault("(HEAD|GET) .*/manifests/v1", lambda call: error(502))
        return lose_the_reply(call)

    source.push("app", "v1", OURS)
    target.fault("PUT .*/manifests/v1", vanish)
    result = mirror(source, target).image
    assert (result["outcome"], result["found"]) == ("failed", None)
    assert "not known" in result["error"]


def test_a_layout_is_read_again_too(source, tmp_path, monkeypatch, faulty):
    monkeypatch.setattr("tool.copy.tag_writer.FRESH_SECONDS", 0.3)
    other = faulty()

    def job(registry):
        rule = {"source": f"{registry.host}/app", "destinations": ["oci:disk/app"]}
        spec = job_for([registry], rule)
        spec["registries"]["oci:disk"] = {"directory": str(tmp_path)}
        return spec

    def write_and_linger(call):
        run(job(other)).succeeded()
        threading.Event().wait(0.35)
        return call.usual()

    source.push("app", "v1", OURS), other.push("app", "v1", THEIRS)
    source.fault("GET .*/blobs/", write_and_linger, times=1)
    assert run(job(source)).image["previous"] == THEIRS.digest
