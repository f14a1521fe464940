"""A release goes from one real registry to another, and no byte travels twice."""

import pytest

from tests.support.images import image, index, layer
from tests.support.registry import DockerRegistry
from tests.support.skopeo import skopeo_digest
from tests.tool.running import mirror, rule, sync


def push_release(registry, prefix, count, version="1"):
    base, stacks = layer("base", 600_000), [layer(("stack", n), 200_000) for n in range(3)]
    return {
        f"app-{n}": registry.push(
            f"{prefix}/app-{n}",
            "v1",
            image((n, version), [base, stacks[n % 3], layer((n, version))]),
        )
        for n in range(count)
    }


def release(source, prefix, destination, new_prefix=None):
    to = f"{destination.host}/{new_prefix or prefix}"
    return rule(f"{source.host}/{prefix}", to, prefix=True, newest=1)


def test_thirty_images_send_each_layer_once_and_a_second_run_sends_nothing(east, west, ns):
    images = push_release(east, f"{ns}/1.4", 30)
    east.push(f"{ns}/1.40/other", "v1", image("another release"))
    blobs = set().union(*(each.all_blobs for each in images.values()))

    first = sync([east, west], release(east, f"{ns}/1.4", west))

    assert first.counts == (30, 0, 0, 0)
    assert sorted(west.uploads()) == sorted(blob.digest for blob in blobs)
    assert len(east.requests("GET", "/blobs/")) == len(blobs)
    distinct = sum(blob.size for blob in blobs)
    whole = sum(blob.size for each in images.values() for blob in each.all_blobs)
    assert first.finished["bytes_sent"] == sum(e["bytes"] for e in first.of("image")) == distinct
    assert first.finished["bytes_saved"] == whole - distinct
    assert first.of("progress")[-1]["bytes_done"] == first.of("progress")[-1]["bytes_total"]
    for name, each in images.items():
        west.assert_whole(f"{ns}/1.4/{name}", "v1", each.digest)
    assert skopeo_digest(west, f"{ns}/1.4/app-7", "v1") == images["app-7"].digest

    west.forget_requests()
    assert sync([east, west], release(east, f"{ns}/1.4", west)).counts == (0, 30, 0, 0)
    assert west.writes() == []


def test_a_promotion_within_one_registry_moves_no_blob(west, ns):
    images = push_release(west, f"{ns}/rc", 4)

    run = sync([west], release(west, f"{ns}/rc", west, f"{ns}/final")).succeeded()

    assert run.finished["bytes_sent"] == 0
    assert west.uploads() == west.requests("GET", "/blobs/") == []
    for name, each in images.items():
        west.assert_whole(f"{ns}/final/{name}", "v1", each.digest)


@pytest.fixture
def first_release_sent(east, west, ns, tmp_path):
    push_release(east, f"{ns}/1.0", 3)
    push_release(east, f"{ns}/1.1", 3, version="2")
    sync([east, west], release(east, f"{ns}/1.0", west), cache=str(tmp_path)).succeeded()
    west.forget_requests()


@pytest.mark.usefixtures("first_release_sent")
class TestTheNextRelease:
    def test_mounts_from_the_last(self, east, west, ns, tmp_path):
        sync([east, west], release(east, f"{ns}/1.1", west), cache=str(tmp_path)).succeeded()
        assert len(west.uploads()) == 6  # a layer and a config for each

    def test_is_whole_when_the_cache_is_wrong(self, east, west, ns, tmp_path):
        base = layer("base", 600_000)
        for n in range(3):
            west.delete_blob(f"{ns}/1.0/app-{n}", base.digest)
        run = sync([east, west], release(east, f"{ns}/1.1", west), cache=str(tmp_path))
        assert west.uploads().count(base.digest) == 1
        for n, event in enumerate(run.of("chosen")):
            west.assert_whole(f"{ns}/1.1/app-{n}", "v1", event["source_digest"])

    def test_is_whole_when_the_cache_is_garbage(self, east, west, ns, tmp_path):
        (tmp_path / "hints.sqlite3").write_bytes(b"not a database" * 100)
        run = sync([east, west], release(east, f"{ns}/1.1", west), cache=str(tmp_path))
        assert run.counts == (3, 0, 0, 0)


def test_blobs_left_by_an_interrupted_run_are_not_sent_again(east, west, ns):
    kept, missing = layer("kept", 300_000), layer("missing")
    built = east.push(ns, "v1", image("resumed", [kept, missing]))
    west.push(ns, None, image("never tagged", [kept]))

    mirror(east, west, name=ns).succeeded()

    assert kept.digest not in west.uploads()
    west.assert_whole(ns, "v1", built.digest)


@pytest.mark.parametrize("docker", [False, True])
def test_every_platform_arrives_under_the_same_digest(east, west, ns, docker):
    platforms = ["linux/amd64", "linux/arm64"]
    built = index([image(ns, platform=p, docker=docker) for p in platforms], docker=docker)
    east.push(ns, "v1", built)

    mirror(east, west, name=ns).succeeded()

    assert skopeo_digest(west, ns, "v1") == built.digest
    assert west.writes()[-1].path.endswith("/manifests/v1")


def test_the_catalog_is_read_to_its_last_page(tmp_path, west, ns):
    with DockerRegistry(tmp_path, catalog_page=2) as paged:
        push_release(paged, ns, 5)
        assert sync([paged, west], release(paged, ns, west)).counts == (5, 0, 0, 0)
