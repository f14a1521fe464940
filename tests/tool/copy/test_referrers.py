"""Signatures, SBOMs and attestations follow their image."""

import pytest

from tests.support.images import artifact, image, index, layer
from tests.tool.faulty import error
from tests.tool.running import mirror

CHILD = image("child")
ROOT = index([CHILD, image("child", platform="linux/arm64")])
SBOM = artifact("sbom", ROOT)
REFERRERS = [SBOM, artifact("of the child", CHILD), artifact("of the sbom", SBOM)]
SIG_TAG = f"{ROOT.digest.replace(':', '-')}.sig"


def attach(registry, name, referrer):
    if getattr(registry, "referrers_api", False):
        return registry.push(name, None, referrer)
    return registry.attach(name, referrer)


def is_found(registry, name, referrer):
    """As a verifier would look for it."""
    registry.assert_whole(name, referrer.digest, referrer.digest)
    listed = registry.referrers(name, referrer.document["subject"]["digest"])
    return getattr(registry, "referrers_api", False) or referrer.digest in listed


@pytest.mark.parametrize("tags", [None, {"names": ["v1"]}], ids=["all tags", "named"])
@pytest.mark.parametrize("api_at", ["neither", "source", "target", "both"])
def test_all_arrive_even_later_and_those_already_there_survive(
    faulty, east, west, ns, api_at, tags
):
    source = faulty(referrers=True) if api_at in ("source", "both") else east
    target = faulty(referrers=True) if api_at in ("target", "both") else west
    source.push(ns, "v1", ROOT)
    signature = source.push(ns, SIG_TAG, image("signature"))
    for referrer in REFERRERS:
        attach(source, ns, referrer)
    local = attach(target, ns, artifact("signed on arrival", ROOT))

    assert mirror(source, target, name=ns, tags=tags).counts == (1, 0, 0, 0)
    assert mirror(source, target, name=ns, tags=tags).counts == (0, 1, 0, 0)
    later = attach(source, ns, artifact("later", CHILD))
    assert mirror(source, target, name=ns, tags=tags).counts == (1, 0, 0, 0)

    target.assert_whole(ns, SIG_TAG, signature.digest)
    assert all(is_found(target, ns, each) for each in [*REFERRERS, local, later])
    if api_at in ("target", "both"):
        assert target.tags(ns) == [SIG_TAG, "v1"]


@pytest.fixture
def signed(source):
    source.push("app", "v1", ROOT)
    source.attach("app", SBOM)
    return source.push("app", SIG_TAG, image("signature", [layer("ours")]))


def test_the_fallback_tag_keeps_its_digest_and_the_image_is_tagged_last(source, target, signed):
    mirror(source, target).succeeded()
    assert target.tagged == source.tagged
    assert target.writes()[-1].path.endswith("/manifests/v1")


def test_they_are_found_where_tags_cannot_be_listed(source, target, signed):
    source.fault("tags/list", error(403))
    mirror(source, target, tags={"names": ["v1"]}).succeeded()
    assert target.tagged == source.tagged


def test_cosign_signatures_made_at_the_destination_survive(source, target, signed):
    target.push("app", SIG_TAG, image("signature", [layer("theirs")]))
    mirror(source, target).succeeded()
    layers = target.manifest("app", SIG_TAG)["layers"]
    assert layers == [layer("theirs").descriptor, layer("ours").descriptor]
    target.assert_whole("app", SIG_TAG, target.digest("app", SIG_TAG))
    assert mirror(source, target).counts == (0, 1, 0, 0)


def test_they_can_be_left_out(source, target, signed):
    mirror(source, target, referrers=False).succeeded()
    assert target.tags("app") == ["v1"]


def test_a_deep_check_repairs_them_too(source, target, signed):
    mirror(source, target).succeeded()
    del target.blobs["app"][SBOM.blobs[1].digest], target.blobs["app"][signed.blobs[1].digest]
    assert mirror(source, target, deep=True).counts == (1, 0, 0, 0)
    assert target.blobs["app"] == source.blobs["app"]


@pytest.mark.parametrize("step", ["/referrers/", f"manifests/{SIG_TAG}", SBOM.blobs[1].digest])
def test_one_that_cannot_be_read_fails_the_image(source, target, signed, step):
    source.fault(step, error(500))
    assert mirror(source, target).counts == (0, 0, 1, 0)
    assert "v1" not in target.tags("app")


def test_an_unchanged_index_is_not_read_to_look_for_them(faulty, target, tmp_path):
    source = faulty(referrers=True)
    source.push("app", "v1", ROOT)
    mirror(source, target, cache=str(tmp_path)).succeeded()
    source.log.clear()
    assert mirror(source, target, cache=str(tmp_path)).counts == (0, 1, 0, 0)
    assert source.requests("GET", "/manifests/") == []
    assert source.requests("GET", f"/referrers/{CHILD.digest}")
