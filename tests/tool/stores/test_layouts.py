"""An OCI layout directory is a source or a destination like any other."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.support.images import artifact, digest_of, image, index, layer
from tests.support.programs import require
from tests.tool.running import mirror, run

BASE = layer("base", 600_000)
MULTI = index([image("multi", [BASE]), image("multi", platform="linux/arm64")])


@pytest.fixture
def disk(tmp_path):
    return SimpleNamespace(host="oci:disk", settings={"directory": str(tmp_path)})


def skopeo(*arguments):
    command = [require("skopeo"), "--insecure-policy", "copy", "--all", "--preserve-digests"]
    result = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_release_crosses_an_air_gap_with_its_signatures(source, target, disk, tmp_path):
    source.push("shop/api", "v1", MULTI), source.push("shop/web", "v1", image("web", [BASE]))
    source.attach("shop/api", artifact("sbom", MULTI))

    out = mirror(source, disk, name="shop", prefix=True)
    assert out.counts == (2, 0, 0, 0)
    assert out.finished["bytes_saved"] == BASE.size
    assert mirror(source, disk, name="shop", prefix=True, deep=True).counts == (0, 2, 0, 0)
    assert mirror(disk, target, name="shop", prefix=True).counts == (2, 0, 0, 0)

    for name in ("shop/api", "shop/web"):
        assert target.tagged[name] == source.tagged[name]
        assert target.blobs[name] == source.blobs[name]
    (verdict,) = run({"action": "inspect", "registries": {disk.host: disk.settings}}).of(
        "inspected"
    )
    assert verdict["repositories"] == ["shop/api", "shop/web"]


@pytest.mark.parametrize("docker", [False, True])
def test_skopeo_reads_what_we_write(source, disk, tmp_path, docker):
    built = source.push("app", "v1", index([image("app", docker=docker)], docker=docker))
    mirror(source, disk).succeeded()
    tag = "" if docker else ":v1"  # skopeo 1.9 looks up only OCI manifests by their tag
    skopeo(f"oci:{tmp_path}/app{tag}", f"dir:{tmp_path}/Read")
    assert digest_of((tmp_path / "Read/manifest.json").read_bytes()) == built.digest


def test_we_read_what_skopeo_writes(source, target, disk, tmp_path):
    source.push("app", "v1", MULTI)
    skopeo("--src-tls-verify=false", f"docker://{source.host}/app:v1", f"oci:{tmp_path}/app:v1")
    mirror(disk, target).succeeded()
    target.assert_whole("app", "v1", MULTI.digest)


def test_a_moved_tag_replaces_its_entry_and_runs_at_once_lose_none(source, disk, tmp_path):
    tags = [f"v{n}" for n in range(6)]
    for version in ("old", "new"):
        images = [source.push("app", tag, image((tag, version))) for tag in tags]
        with ThreadPoolExecutor(3) as pool:
            list(
                pool.map(lambda tag: mirror(source, disk, tags={"names": [tag]}).succeeded(), tags)
            )
    entries = json.loads((tmp_path / "app/index.json").read_text())["manifests"]
    assert sorted(e["digest"] for e in entries) == sorted(each.digest for each in images)


def test_every_file_is_flushed_to_the_disk(source, disk, tmp_path, monkeypatch):
    flushed = set()
    monkeypatch.setattr("os.fsync", lambda file: flushed.add(os.fstat(file).st_ino))
    source.push("app", "v1", MULTI)
    mirror(source, disk).succeeded()
    assert {path.stat().st_ino for path in tmp_path.rglob("*") if path.is_file()} <= flushed


def test_a_corrupt_blob_leaves_no_file_and_no_tag(source, disk, tmp_path):
    source.push("app", "v1", image("app", [BASE]))
    source.blobs["app"][BASE.digest] = BASE.data[::-1]
    assert "corrupt" in mirror(source, disk).error
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert all(digest_of(path.read_bytes()).endswith(path.name) for path in files)


def test_a_deep_check_repairs_a_file_that_was_cut_short(source, disk, tmp_path):
    source.push("app", "v1", image("app", [BASE]))
    mirror(source, disk).succeeded()
    file = tmp_path.joinpath("app/blobs", *BASE.digest.split(":"))
    file.write_bytes(BASE.data[:100])
    assert mirror(source, disk, deep=True).counts == (1, 0, 0, 0)
    assert file.read_bytes() == BASE.data


def test_a_missing_or_damaged_layout_is_named(target, disk, tmp_path):
    assert "no OCI layout at oci:disk/app" in mirror(disk, target).error
    (tmp_path / "app").mkdir()
    entry = {"digest": "sha256:../../../etc/passwd", "size": 1}
    (tmp_path / "app/index.json").write_text(json.dumps({"manifests": [entry]}))
    assert "index.json of oci:disk/app" in mirror(disk, target).error
