"""A cut upload goes on from what the registry kept, and starts anew where it kept nothing."""

import pytest

from tests.support.images import image, layer
from tests.support.registry import DockerRegistry
from tests.support.relay import Relay
from tests.tool.faulty import Reply, error
from tests.tool.resuming import ResumingRegistry
from tests.tool.running import mirror

BIG = layer("resumed", 12_000_000)
APP = image("app", [BIG])
SEND_BIG = f"PUT .*digest={BIG.digest}"


@pytest.fixture
def target(source):
    source.push("app", "v1", APP)
    with ResumingRegistry() as registry:
        yield registry


def cut_at(share):
    return lambda call: call.body(share=share) and call.cut()


def starts(target):
    sent = (headers for method, _, headers in target.seen if method == "PATCH")
    return [int(headers["Content-Range"].partition("-")[0]) for headers in sent]


def test_only_the_rest_is_read_and_sent_again(source, target):
    target.fault(SEND_BIG, cut_at(0.75), times=1)
    run = mirror(source, target).succeeded()
    target.assert_whole("app", "v1", APP.digest)
    assert starts(target) == [int(BIG.size * 0.75)]
    _, again = [headers["Range"] for _, path, headers in source.seen if BIG.digest in path]
    assert BIG.size * 0.5 < int(again[6:-1]) <= BIG.size * 0.75
    assert run.image["bytes"] == run.of("progress")[-1]["bytes_done"]


@pytest.mark.parametrize("chunk_size", [None, 5_000_000])
def test_an_upload_that_keeps_getting_further_is_not_given_up(source, chunk_size):
    source.push("app", "v1", APP)
    with Relay(round_trip=0, cut_after=2_000_000) as link, ResumingRegistry(link) as target:
        mirror(source, (target, {"chunk_size": chunk_size}), retries=2).succeeded()
        target.assert_whole("app", "v1", APP.digest)
        assert len(starts(target)) > 3


def test_one_that_gets_no_further_is_given_up(source, target):
    target.fault(SEND_BIG, cut_at(0.5))
    target.fault("PATCH", lambda call: call.cut())
    assert "Tried 3 times" in mirror(source, target, retries=2).error
    assert target.tags("app") == []


def test_a_corrupt_source_is_still_found_out(source, target):
    source.blobs["app"][BIG.digest] = b"?" + BIG.data[1:]
    target.fault(SEND_BIG, cut_at(0.3), times=1)
    assert "corrupt blob" in mirror(source, target).error
    assert BIG.digest not in target.blobs["app"]


def test_only_the_closing_request_is_repeated_if_all_had_arrived(source, target):
    target.fault(SEND_BIG, cut_at(1), times=1)
    mirror(source, target).succeeded()
    target.assert_whole("app", "v1", APP.digest)
    assert (starts(target), len(source.requests("GET", BIG.digest))) == ([], 1)


@pytest.mark.parametrize(
    ("step", "reply"),
    [
        ("PATCH", error(405, "UNSUPPORTED")),
        ("GET .*/uploads/", error(500)),
        ("GET .*/uploads/", Reply(204, headers={"Range": "0-99999999999"})),
        ("GET .*/uploads/", Reply(204, headers={"Range": "lots"})),
    ],
    ids=["no chunks", "no status", "more than was sent", "nonsense"],
)
def test_where_it_cannot_go_on_it_starts_anew(source, target, step, reply):
    target.fault(SEND_BIG, cut_at(0.5), times=1)
    target.fault(step, reply)
    mirror(source, target).succeeded()
    target.assert_whole("app", "v1", APP.digest)


def test_a_registry_that_was_still_storing_is_asked_again(source, target):
    def too_early(call):
        reply = call.usual()
        reply.headers["Range"] = "0-4999999"
        return reply

    target.fault(SEND_BIG, cut_at(0.5), times=1)
    target.fault("GET .*/uploads/", too_early, times=1)
    mirror(source, target).succeeded()
    target.assert_whole("app", "v1", APP.digest)
    assert starts(target) == [5_000_000, BIG.size // 2]


def test_a_real_registry_that_drops_a_cut_upload_gets_it_anew(source, tmp_path):
    source.push("app", "v1", APP)
    with (
        Relay(round_trip=0, stall_at=6_000_000) as link,
        DockerRegistry(tmp_path, relay=link) as real,
    ):
        mirror(source, real, idle_timeout=1).succeeded()
        real.assert_whole("app", "v1", APP.digest)
        assert real.requests("GET", "/uploads/")
