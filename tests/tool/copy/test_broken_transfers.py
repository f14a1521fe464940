"""Transfers that stall, break or lie end whole or untagged."""

import time
from dataclasses import replace

import pytest

from tests.support.images import image, layer
from tests.tool.faulty import Reply, error
from tests.tool.running import mirror, rule, sync

BIG = layer("big", 1_500_000)
APP = image("app", [BIG])
READ_BIG, SEND_BIG = f"GET .*/blobs/{BIG.digest}", f"PUT .*digest={BIG.digest}"


@pytest.fixture(autouse=True)
def app(source):
    source.push("app", "v1", APP)


def ranges(source):
    return [headers["Range"] for _, path, headers in source.seen if BIG.digest in path]


def test_a_source_that_goes_silent_is_retried_and_then_named(source, target):
    source.fault(READ_BIG, lambda call: replace(call.usual(), stop_at=1000, then_hang=True))
    run = mirror(source, target, idle_timeout=0.5, retries=1)
    assert "idle for 0.5 s" in run.error
    assert f"{BIG.digest} of app at {source.host}" in run.error
    assert len(ranges(source)) == 2
    assert target.tags("app") == []


def test_a_destination_that_stops_reading_is_retried(source, target):
    target.fault(SEND_BIG, lambda call: call.hang(), times=1)
    mirror(source, target, idle_timeout=0.1, retries=10).succeeded()
    target.assert_whole("app", "v1", APP.digest)


def test_a_slow_but_moving_download_is_left_alone(source, target):
    slow = source.push("slow", "v1", image("slow", [layer("slow", 150_000)]))
    source.fault(slow.blobs[1].digest, lambda call: replace(call.usual(), pause=0.01))
    mirror(source, target, name="slow", idle_timeout=1, retries=0).succeeded()


def test_a_manifest_that_drips_has_a_deadline(source, target):
    def drip(call):
        call.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        while not source.stopped.wait(0.02):
            call.wfile.write(b" ")
        call.cut()

    source.fault("GET .*/manifests/", drip)
    assert "arrives too slowly" in mirror(source, target, idle_timeout=1, retries=0).error


def test_a_slow_but_moving_upload_is_left_alone(source, target):
    large = layer("slow", 9_000_000)
    source.push("app", "v1", image("app", [large]))
    target.fault(f"PUT .*{large.digest}", lambda call: call.body(pause=0.015) and None)
    mirror(source, target, idle_timeout=1.5, retries=0).succeeded()


def test_a_cut_download_resumes_by_range(source, target):
    source.fault(READ_BIG, lambda call: replace(call.usual(), stop_at=900_000), times=1)
    mirror(source, target).succeeded()
    first, second = ranges(source)
    assert first is None
    assert 0 < int(second[6:-1]) <= 900_000
    assert target.uploads().count(BIG.digest) == 1
    target.assert_whole("app", "v1", APP.digest)


def test_a_cut_download_starts_again_where_range_is_ignored(source, target):
    source.fault(READ_BIG, Reply(200, BIG.data, stop_at=900_000), times=1)
    source.fault(READ_BIG, Reply(200, BIG.data))
    mirror(source, target).succeeded()
    target.assert_whole("app", "v1", APP.digest)


def test_a_download_that_keeps_getting_further_is_not_given_up(source, target):
    source.fault(READ_BIG, lambda call: replace(call.usual(), stop_at=700_000))
    mirror(source, target, retries=3).succeeded()


def test_a_cut_upload_is_opened_anew(source, target):
    target.fault(SEND_BIG, lambda call: call.body(share=0.6) and call.cut(), times=1)
    run = mirror(source, target).succeeded()
    target.assert_whole("app", "v1", APP.digest)
    assert run.image["bytes"] == sum(blob.size for blob in APP.blobs)


@pytest.mark.parametrize("blob", APP.blobs, ids=["config", "layer"])
@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], lambda data: data + b"more"],
    ids=["flipped", "longer"],
)
def test_a_corrupt_blob_never_arrives(source, target, blob, spoil):
    source.blobs["app"][blob.digest] = spoil(blob.data)
    assert "corrupt blob" in mirror(source, target).error
    assert blob.digest not in target.blobs["app"]
    assert target.tags("app") == []


def test_a_corrupt_manifest_never_arrives(source, target):
    source.manifests["app"][APP.digest] = APP.data.replace(b"  ", b" \t", 1), APP.media_type
    assert "arrived with the digest" in mirror(source, target).error
    assert target.writes() == []


@pytest.mark.parametrize("chunk_size", [None, 100_000])
def test_crossed_layers_at_one_connection_do_not_deadlock_and_a_waiter_takes_over(
    source, target, chunk_size
):
    a, b, c = (layer(name, 900_000) for name in "abc")
    images = {"ab": image("ab", [a, b]), "bc": image("bc", [b, c]), "ca": image("ca", [c, a])}
    for name, each in images.items():
        source.push(f"x/{name}", "v1", each)
    target.fault(f"PUT .*digest={b.digest}", error(400, "DENIED", "not today"), times=1)
    one = {"connections": 1, "chunk_size": chunk_size}

    run = mirror((source, one), (target, one), name="x", prefix=True)

    assert run.counts == (2, 0, 1, 0)
    assert "not today" in run.error
    assert target.uploads().count(b.digest) == 1
    assert source.most_active == target.most_active == 1


def test_a_registry_that_never_mounts_copies_within_itself_at_one_connection(faulty):
    registry = faulty(mounts=False)
    registry.push("a", "v1", APP)
    one = (registry, {"connections": 1})
    sync([one], rule(f"{registry.host}/a", f"{registry.host}/b")).succeeded()
    registry.assert_whole("b", "v1", APP.digest)


def test_a_refused_mount_is_only_a_miss(source, target):
    for name in "ab":
        source.push(f"x/{name}", "v1", APP)
    target.fault("POST .*mount=", error(403, "DENIED"))
    assert mirror(source, target, name="x", prefix=True).counts == (2, 0, 0, 0)


def test_chunks_pass_a_proxy_that_caps_bodies(source, target):
    def open_upload(call):
        reply = call.usual()
        reply.headers["OCI-Chunk-Min-Length"] = "500000"
        return reply

    target.fault("POST", open_upload)
    target.fault("PUT|PATCH", lambda call: len(call.body()) > 500_000 and error(413))
    assert "HTTP 413" in mirror(source, target).error

    mirror(source, (target, {"chunk_size": "100 kB"})).succeeded()
    spans = [headers["Content-Range"] for method, _, headers in target.seen if method == "PATCH"]
    assert spans[:2] == ["0-499999", "500000-999999"]
    target.assert_whole("app", "v1", APP.digest)


def test_chunks_suit_a_real_registry(source, west, ns):
    source.push(ns, "v1", APP)
    mirror(source, (west, {"chunk_size": 400_000}), name=ns).succeeded()
    assert len(west.requests("PATCH")) == 4
    west.assert_whole(ns, "v1", APP.digest)


@pytest.mark.parametrize("limited", ["source", "target"])
def test_bandwidth_is_limited(source, target, limited):
    ends = {"source": source, "target": target}
    ends[limited] = ends[limited], {"bandwidth": "5 MB"}
    started = time.monotonic()
    mirror(*ends.values()).succeeded()
    assert time.monotonic() - started > 0.24  # a floor, which a slow machine can't break
