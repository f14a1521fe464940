"""A large blob on a slow connection is read in ranges, whatever becomes of any of them."""

from dataclasses import replace
from itertools import count

import pytest

from tests.support.images import image, layer
from tests.support.registry import DockerRegistry
from tests.support.relay import Relay
from tests.tool.faulty import Reply, error
from tests.tool.running import mirror

BIG = layer("ranges", 6_000_000)
APP = image("app", [BIG])
READ_BIG = f"GET .*/blobs/{BIG.digest}"


@pytest.fixture(autouse=True)
def scaled_down(monkeypatch):
    """Any host is far, and any stream slow. Each test has a fixed number of connections."""
    for name, value in {
        "stores.ranges.RANGE_SIZE": 2**17,
        "stores.ranges.FAR_SECONDS": 0,
        "stores.ranges.SLOW_STREAM": 0,
        "stores.ranges.MIN_WATCH_SECONDS": 0,
        "http.range_limit.MIN_GAIN": 0,
        "http.exchange.READ_AHEAD": 2**14,
    }.items():
        monkeypatch.setattr(f"tool.{name}", value)


@pytest.fixture
def source(source):
    source.push("app", "v1", APP)
    return source


def is_range(headers):
    return not headers.get("Range", "-").endswith("-")


def ranges(registry):
    return [headers["Range"] for _, _, headers in registry.seen if is_range(headers)]


def slow_stream(call):
    return None if is_range(call.headers) else replace(call.usual(), pause=0.0001)


def with_ranges(source, action, times=float("inf")):
    """Gives ranges a fault, and slows the one stream so that they are sure to overtake it."""
    numbers = count()

    def answer(call):
        if is_range(call.headers) and next(numbers) < times:
            return action(call) if callable(action) else action
        return slow_stream(call)

    source.fault(READ_BIG, answer)


def arrives(source, target, **options):
    run = mirror(source, target, **options).succeeded()
    target.assert_whole("app", "v1", APP.digest)
    return run


def test_a_real_registry_is_read_over_several_connections(target, tmp_path):
    link = Relay(round_trip=0.02, connection_rate=2_000_000)
    with link, DockerRegistry(tmp_path, tls=True, auth="token", relay=link) as far:
        far.push("app", "v1", APP)
        arrives(far, target)
        assert [read.status for read in far.requests("GET", BIG.digest)].count(206) > 12
        assert link.traffic().connections > 12


@pytest.mark.parametrize("setting", ["FAR_SECONDS", "SLOW_STREAM"])
def test_a_near_or_quick_registry_is_asked_once(source, target, monkeypatch, setting):
    monkeypatch.setattr(f"tool.stores.ranges.{setting}", 1000)
    with_ranges(source, None)
    arrives(source, target)
    assert len(source.requests("GET", BIG.digest)) == 1


def test_destinations_share_the_ranges(source, target, faulty, monkeypatch):
    monkeypatch.setattr("tool.copy.shared_download.MAX_WAIT_SECONDS", 60)
    monkeypatch.setattr("tool.copy.image_copier.PREFETCH_WAIT_SECONDS", 60)
    monkeypatch.setattr("tool.stores.ranges.STRAGGLER_FACTOR", 1e9)
    with_ranges(source, None)
    other = faulty()
    assert mirror(source, target, other).counts == (2, 0, 0, 0)
    other.assert_whole("app", "v1", APP.digest)
    assert len(set(ranges(source))) == len(ranges(source)) > 12


@pytest.mark.parametrize("connections", [1, 3])
def test_the_limit_on_connections_holds(source, target, connections, monkeypatch):
    monkeypatch.setattr("tool.stores.ranges.STRAGGLER_FACTOR", 1e9)
    with Relay(round_trip=0.01, connection_rate=8_000_000) as link:
        source.host = f"127.0.0.1:{link.forward(int(source.host.partition(':')[2]))}"
        arrives((source, {"connections": connections}), target)
    assert source.most_active <= connections
    assert bool(ranges(source)) == (connections > 1)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(200, BIG.data),
        Reply(206, BIG.data[: 2**17], {"Content-Range": f"bytes 0-131071/{BIG.size}"}),
        error(416),
        error(403, "DENIED"),
    ],
    ids=["ignored", "another range", "416", "403"],
)
def test_where_ranges_do_not_work_the_first_stream_goes_on(source, target, reply):
    with_ranges(source, reply)
    arrives(source, target, retries=0)
    assert 0 < len(ranges(source)) <= 24
    assert (
        len([path for _, path, _ in source.seen if BIG.digest in path]) == len(ranges(source)) + 1
    )


@pytest.mark.parametrize(
    "action",
    [error(429), error(503), lambda call: replace(call.usual(), stop_at=50_000)],
    ids=["429", "503", "cut"],
)
@pytest.mark.parametrize("times", [3, 1000])
def test_ranges_that_fail_cost_no_retries(source, target, action, times):
    with_ranges(source, action, times)
    arrives(source, target, retries=0)


def test_a_stalled_range_is_fetched_again_without_waiting_for_the_timeout(source, target):
    numbers = count()
    with_ranges(source, lambda call: call.hang() if next(numbers) == 20 else None)
    arrives(source, target, idle_timeout=1000)
    assert len(ranges(source)) > 20


def test_a_wrong_byte_in_a_range_is_found_out(source, target):
    def spoil(call):
        reply = call.usual()
        return replace(reply, body=reply.body[::-1])

    with_ranges(source, spoil)
    assert "corrupt blob" in mirror(source, target).error
    assert BIG.digest not in target.blobs["app"]


def test_storage_is_asked_directly_until_its_link_expires(faulty, target, monkeypatch):
    monkeypatch.setattr("tool.stores.ranges.STRAGGLER_FACTOR", 1e9)
    registry, storage = faulty(token_life=300), faulty()
    registry.push("app", "v1", APP), storage.push("app", "v1", APP)

    def valid_link():
        return "new" if len(ranges(storage)) > 25 else "old"

    def redirect(call):
        return Reply(
            307, headers={"Location": f"http://{storage.host}{call.route}?k={valid_link()}"}
        )

    registry.fault(READ_BIG, redirect)
    with_ranges(storage, lambda call: call.query["k"] != [valid_link()] and error(403))
    arrives(registry, target)
    assert any(request.status == 403 for request in storage.requests())
    assert len(ranges(registry)) < len(ranges(storage))
    assert not any(headers["Authorization"] for _, _, headers in storage.seen)
