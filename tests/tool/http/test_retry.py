"""What can succeed is tried again, what can't is not, and a busy host is given room."""

import itertools
import time
from email.utils import formatdate

import pytest

from tests.support.images import image
from tests.tool.faulty import Reply, error
from tests.tool.running import mirror


def push_tags(registry, count, name="app"):
    return [registry.push(name, f"v{n}", image(n)) for n in range(count)]


@pytest.mark.parametrize("fault", [error(429), error(429, Retry_After="0"), error(503)], ids=str)
@pytest.mark.parametrize("step", ["/v2/$", "/token", "tags/list", "manifests", "POST", "digest="])
def test_a_passing_refusal_of_any_step_is_outlasted(faulty, step, fault):
    source, target = faulty(token_life=60), faulty(token_life=60)
    (built,) = push_tags(source, 1)
    for registry in (source, target):
        registry.fault(step, fault, times=2)
    mirror(source, target).succeeded()
    target.assert_whole("app", "v0", built.digest)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_the_whole_host_waits_as_long_as_it_is_asked_to(source, target, form):
    push_tags(source, 5)
    arrivals, resume_at = [], []

    def refuse(call):
        resume_at.append(int(time.time()) + 1 if form == "date" else time.time() + 0.3)
        wait = formatdate(resume_at[0], usegmt=True) if form == "date" else "0.3"
        return error(429, Retry_After=wait)

    target.fault("", lambda call: arrivals.append(time.time()) if resume_at else None)
    target.fault("POST", refuse, times=1)
    mirror(source, (target, {"connections": 1})).succeeded()
    assert min(arrivals) >= resume_at[0] - 0.01


def test_a_wait_of_six_hours_fails_at_once_and_states_the_time(source, target):
    push_tags(source, 40)
    target.fault("POST", error(429, "TOOMANYREQUESTS", "quota spent", Retry_After="21600"))
    run = mirror(source, target)
    assert run.counts == (0, 0, 40, 0)
    assert all("a wait of 6 h" in each and "quota spent" in each for each in run.errors)
    assert len(target.requests("POST")) < 80


def test_a_host_that_always_refuses_is_given_up_on(source, target, monkeypatch):
    monkeypatch.setattr("tool.http.limits.FIRST_PAUSE", 0.0005)
    monkeypatch.setattr("tool.http.retry.FIRST_PAUSE", 0.0005)
    push_tags(source, 3)
    target.fault("POST", error(429))
    assert all("HTTP 429" in each for each in mirror(source, target).errors)
    assert target.tags("app") == []


def test_a_host_that_bears_three_requests_gets_everything(source, target):
    push_tags(source, 20)
    target.fault("", lambda call: error(429) if target.active > 3 else time.sleep(0.002))
    assert mirror(source, target).counts == (20, 0, 0, 0)


def test_every_page_is_read_though_the_second_fails_once(faulty, target):
    source, built = faulty(page=100), image("paged")
    source.push("app", "v0", built)
    for n in range(250):
        source.tagged["app"][f"v{n}"] = built.digest
    for n in range(150):
        source.push(f"many/app-{n}", "v1", built)
    source.fault("_catalog.*last=", error(502), times=1)
    source.fault("tags/list.*last=", error(502), times=1)

    assert mirror(source, target).counts == (250, 0, 0, 0)
    assert mirror(source, target, name="many", prefix=True).counts == (150, 0, 0, 0)


@pytest.mark.parametrize("fault", [error(500), error(404, "NAME_UNKNOWN"), Reply(200, b"<html>")])
@pytest.mark.parametrize("listing", ["tags/list", "_catalog"])
def test_a_page_that_keeps_failing_is_an_error_and_not_a_shorter_list(
    faulty, target, listing, fault
):
    source = faulty(page=1)
    push_tags(source, 2, "x/a"), push_tags(source, 2, "x/b")
    source.fault(f"{listing}.*last=", fault)
    run = mirror(source, target, name="x", prefix=True)
    assert run.of("unresolved")
    assert not run.of("chosen")


def test_a_registry_without_lists_serves_what_is_named(source, target):
    push_tags(source, 2, "x/app")
    for registry in (source, target):
        registry.fault("_catalog|tags/list", error(403, "DENIED"))
    assert "no catalog" in mirror(source, target, name="x", prefix=True).error
    assert mirror(source, target, name="x/app", tags={"names": ["v1"]}).counts == (1, 0, 0, 0)


@pytest.mark.parametrize("answer", [Reply(404), Reply(200), Reply(405)], ids=str)
def test_a_registry_whose_head_tells_nothing_is_asked_by_get(source, target, answer):
    push_tags(source, 1)
    for registry in (source, target):
        registry.fault("HEAD .*/manifests/v0", answer)
    assert mirror(source, target).counts == (1, 0, 0, 0)
    assert mirror(source, target).counts == (0, 1, 0, 0)


def test_an_immutable_tag_is_a_conflict_showing_both_digests_and_is_not_retried(source, target):
    new, old = source.push("app", "v1", image("new")), target.push("app", "v1", image("old"))
    target.fault("PUT .*/manifests/v1", error(400, "TAG_INVALID", "the tag is immutable"))
    message = mirror(source, target).error
    assert all(part in message for part in ("Conflict", new.digest, old.digest, "is immutable"))
    assert len(target.requests("PUT", "/manifests/")) == 1


def test_unchanged_tags_cost_no_manifest_read_and_latest_follows(east, west, ns):
    built = east.push(ns, "v0", image("same"))
    for tag in itertools.chain((f"v{n}" for n in range(1, 99)), ["latest"]):
        east.push(ns, tag, image(tag, built.blobs[1:]))
    assert mirror(east, west, name=ns).counts == (100, 0, 0, 0)
    moved = east.push(ns, "latest", image("moved"))
    east.forget_requests(), west.forget_requests()

    assert mirror(east, west, name=ns).counts == (1, 99, 0, 0)

    assert west.digest(ns, "latest") == moved.digest
    assert len(east.requests("GET", "/manifests/") + west.requests("GET", "/manifests/")) == 1
    blobs = east.requests(containing="/blobs/") + west.requests(containing="/blobs/")
    assert all(any(blob.digest in r.path for blob in moved.blobs) for r in blobs)
