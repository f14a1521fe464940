"""Any artifact arrives as it is; a dry run tells what would happen; a deep check repairs."""

import json
from dataclasses import replace

import pytest

from tests.support.images import OCI_MANIFEST, Blob, Image, artifact, image, index, layer
from tests.tool.running import mirror


def rewritten(original, **changes):
    """With odd whitespace, and fields changed or added."""
    text = json.dumps(original.document | changes, separators=(" ,\t", " :  "))
    return replace(original, data=f"{text}\n\n".encode())


def of_blobs(config, *layers, more=()):
    fields = {"config": config.descriptor, "layers": [*(b.descriptor for b in layers), *more]}
    data = json.dumps({"schemaVersion": 2, **fields}).encode()  # old ones state no media type
    return Image(data, OCI_MANIFEST, blobs=(config, *layers))


FOREIGN = Blob(b"elsewhere", "application/vnd.oci.image.layer.nondistributable.v1.tar+gzip")
CONFIG = image("config").blobs[0]
ODDITIES = {
    "odd index": rewritten(
        index([image("odd"), image("odd", platform="linux/arm64")]), unknown={"é": [1.50]}
    ),
    "helm chart": of_blobs(
        Blob(b'{"name":"chart"}', "application/vnd.cncf.helm.config.v1+json"),
        Blob(b"chart", "application/vnd.cncf.helm.chart.content.v1.tar+gzip"),
    ),
    "empty config": artifact("empty"),
    "blob of no bytes": of_blobs(Blob(b"", "application/vnd.unknown.config.v1+json"), layer("z")),
    "zstd layer": of_blobs(
        CONFIG, Blob(b"(\xb5/\xfd", "application/vnd.oci.image.layer.v1.tar+zstd")
    ),
    "repeated layer": image("twice", [layer("twice"), layer("twice")]),
    "foreign layer": of_blobs(CONFIG, more=[FOREIGN.descriptor | {"urls": ["https://x.test/l"]}]),
    "index in an index": index([index([image("inner")]), image("outer")]),
}


@pytest.mark.parametrize("kind", ODDITIES)
def test_it_is_copied_as_it_is_and_once(east, west, ns, kind):
    built = east.push(ns, "v1", ODDITIES[kind])
    assert mirror(east, west, name=ns).counts == (1, 0, 0, 0)
    west.assert_whole(ns, "v1", built.digest)
    assert mirror(east, west, name=ns).counts == (0, 1, 0, 0)


def test_a_dry_run_writes_nothing_and_foretells_the_real_one(source, target):
    shared = layer("shared", 50_000)
    images = {tag: image(tag, [shared, layer(tag)]) for tag in ("new", "changed", "same", "too")}
    for tag, each in images.items():
        source.push("x/a", tag, each)
    target.push("x/a", "same", images["same"])
    old = target.push("x/a", "changed", image("old"))

    dry = mirror(source, target, name="x", prefix=True, dry_run=True)

    assert target.writes() == []
    results = {event["source"].rpartition(":")[2]: event for event in dry.of("image")}
    outcomes = {tag: event["outcome"] for tag, event in results.items()}
    assert outcomes == {"new": "new", "changed": "changed", "same": "unchanged", "too": "new"}
    assert old.digest in results["changed"]["text"]
    assert images["changed"].digest in results["changed"]["text"]
    assert results["changed"]["bytes"] == sum(b.size for b in images["changed"].blobs) - shared.size
    real = mirror(source, target, name="x", prefix=True)
    assert real.finished["bytes_sent"] == dry.finished["bytes_sent"]


class TestDeepCheck:
    @pytest.fixture
    def children(self, east, west, ns):
        children = [image(ns), image(ns, platform="linux/arm64")]
        east.push(ns, "v1", index(children))
        mirror(east, west, name=ns).succeeded()
        west.forget_requests()
        return children

    def test_of_a_whole_image_writes_nothing(self, east, west, ns, children):
        assert mirror(east, west, name=ns, deep=True).counts == (0, 1, 0, 0)
        assert {request.method for request in west.requests()} <= {"GET", "HEAD"}

    def test_finds_and_repairs_holes(self, east, west, ns, children):
        lost = children[0].blobs[1]
        west.delete_blob(ns, lost.digest)
        west.delete_manifest(ns, children[1].digest)
        assert mirror(east, west, name=ns).counts == (0, 1, 0, 0)

        preview = mirror(east, west, name=ns, deep=True, dry_run=True).image
        assert (preview["outcome"], preview["bytes"]) == ("changed", lost.size)

        assert mirror(east, west, name=ns, deep=True).counts == (1, 0, 0, 0)
        assert west.uploads() == [lost.digest]
        west.assert_whole(ns, "v1", index(children).digest)
