"""Nothing that a registry sends is taken on trust."""

import json

import pytest

from tests.support.images import OCI_MANIFEST, Image, image, index
from tests.tool.faulty import Reply, document
from tests.tool.running import mirror

APP = image("app")


def altered(**changes):
    return json.dumps(APP.document | changes).encode()


def with_layer(**changes):
    return altered(layers=[APP.document["layers"][0] | changes])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (altered(padding="x" * 5_000_000), "larger than the limit"),
        (with_layer(digest="sha256:../../../etc/passwd"), "legal sha256"),
        (with_layer(digest="md5:" + "0" * 32), "legal sha256"),
        (with_layer(size=-1), "legal size"),
        (with_layer(size=10), "corrupt blob"),
        (with_layer(size=10**9), "of the 1,000,000,000 bytes"),
        (altered(layers={"a": 1}), "other than a list"),
        (altered(manifests=[]), "not clearly"),
        (altered(mediaType="a\r\nX-Injected: 1"), "illegal media type"),
        (b'{"schemaVersion": 1, "fsLayers": []}', "Schema 1"),
        (b"[" * 100_000, "not a JSON object"),
        (b"\xff\xfe\x00", "not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_manifest_fails_its_image_alone(source, target, body, cause):
    source.push("app", "bad", APP), source.push("app", "good", image("good"))
    source.fault("HEAD .*/manifests/bad", Reply(404))
    source.fault("GET .*/manifests/bad", Reply(200, body, {"Content-Type": OCI_MANIFEST}))
    assert cause in mirror(source, target).error
    assert target.tags("app") == ["good"]


@pytest.mark.parametrize("options", [{}, {"platforms": ["linux/amd64"]}])
def test_indexes_nest_only_so_deep(source, target, options):
    nested = APP
    for _ in range(9):
        nested = index([nested])
    source.push("app", "v1", nested)
    assert "limit of 8 levels" in mirror(source, target, **options).error


def test_redirects_end(source, target):
    source.push("app", "v1", APP)
    source.fault("GET .*/blobs/", lambda call: Reply(302, headers={"Location": call.path}))
    assert "more than 10 times" in mirror(source, target).error


@pytest.mark.parametrize("location", ["file:///etc/passwd", "http://[bad", "http://host:x/", ""])
def test_an_illegal_location_is_refused(source, target, location):
    source.push("app", "v1", APP)
    target.fault("POST", Reply(202, headers={"Location": location}))
    assert "not legal" in mirror(source, target).error


def test_pages_that_go_round_in_a_circle_end(source, target):
    source.fault("tags/list", document({"tags": ["v1"]}, Link='<?last=v1>; rel="next"'))
    assert "circle" in mirror(source, target).error


def test_listed_names_are_checked_before_they_reach_a_url(source, target):
    source.push("x/good", "v1", APP)
    source.fault(
        "_catalog", document({"repositories": ["x/../../up\x1b[2J", "x/good", "x/odd", "y/Y"]})
    )
    source.fault("x/odd/tags", document({"tags": ["../../up"]}))
    run = mirror(source, target, name="x", prefix=True)
    assert run.counts == (1, 0, 0, 1)
    assert all(event.get("text", "").isprintable() for event in run.events)
    assert not [path for _, path, _ in source.seen + target.seen if ".." in path]


def test_a_destination_that_rewrites_a_manifest_is_a_failure(source, target):
    source.push("app", "v1", APP)
    other = Image(b"other", OCI_MANIFEST).digest
    target.fault("PUT .*/manifests/", Reply(201, headers={"Docker-Content-Digest": other}))
    assert f"changed the manifest {APP.digest} to {other}" in mirror(source, target).error
