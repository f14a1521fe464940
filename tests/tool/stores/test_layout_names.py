"""Layouts as other tools write and read them, and damaged ones."""

import json
import shutil

import pytest

from tests.support.images import artifact, image, index, layer
from tests.support.programs import run_client
from tests.tool.running import command_line

WEB, DB = image("web"), image("db")


@pytest.fixture
def copy(source, target):
    return lambda *words: command_line("--plain-http", f"{source.host},{target.host}", *words)


def edit_index(folder, edit):
    document = json.loads((folder / "index.json").read_text())
    for entry in document["manifests"]:
        edit(entry)
    (folder / "index.json").write_text(json.dumps(document))


def as_docker_saves(entry):
    whole = entry["annotations"]["org.opencontainers.image.ref.name"]
    entry["annotations"] = {
        "io.containerd.image.name": f"docker.io/library/{whole}",
        "org.opencontainers.image.ref.name": whole.partition(":")[2],
    }


@pytest.fixture
def by_skopeo(source, tmp_path):
    def write(built, name):
        source.push("any", "v1", built)
        flags = "--insecure-policy", "copy", "--preserve-digests", "--src-tls-verify=false"
        ends = f"docker://{source.host}/any:v1", f"oci:{tmp_path}/out{name and ':'}{name}"
        run_client("skopeo", *flags, *ends, home=tmp_path)
        return tmp_path / "out"

    return write


@pytest.mark.parametrize("writer", ["skopeo", "docker"])
def test_images_with_one_tag_are_told_apart(by_skopeo, copy, target, writer):
    by_skopeo(WEB, "web:1.0")
    folder = by_skopeo(DB, "db:1.0")
    if writer == "docker":
        edit_index(folder, as_docker_saves)

    assert (
        "several images with the tag 1.0" in copy(f"oci:{folder}:1.0", f"{target.host}/web").error
    )
    assert "holds several images" in copy(f"oci:{folder}", f"{target.host}/web").error
    assert "no tag 1.0" in copy(f"oci:{folder}:api:1.0", f"{target.host}/web").error
    assert target.writes() == []

    for name, built in (("web", WEB), ("db", DB)):
        copy(f"oci:{folder}:{name}:1.0", f"{target.host}/{name}").succeeded()
        target.assert_whole(name, "1.0", built.digest)


def test_one_image_with_a_whole_name_is_found_by_its_tag(by_skopeo, copy, target):
    folder = by_skopeo(WEB, "example.com:5000/shop/web:1.0")
    for text in ("", ":1.0", ":example.com:5000/shop/web:1.0"):
        assert copy(f"oci:{folder}{text}", f"{target.host}/web").image["digest"] == WEB.digest


def test_an_unnamed_image_has_its_digest_named(by_skopeo, copy, target):
    folder = by_skopeo(WEB, "")
    (left_out,) = copy(f"oci:{folder}", f"{target.host}/web").of("left_out")
    assert WEB.digest in left_out["reason"]
    copy(f"oci:{folder}@{WEB.digest}", f"{target.host}/web:1.0").succeeded()
    target.assert_whole("web", "1.0", WEB.digest)


def test_a_damaged_or_misnamed_layout_under_a_prefix_fails_alone(source, copy, target, tmp_path):
    source.push("shop/db", "v1", DB), source.push("shop/web", "v1", WEB)
    copy(f"{source.host}/shop/*", f"oci:{tmp_path}").succeeded()
    shutil.copytree(tmp_path / "web", tmp_path / "Web 2")
    (tmp_path / "db/index.json").unlink()
    run = copy(f"oci:{tmp_path}/*", f"{target.host}/shop")
    assert run.counts == (1, 0, 0, 2)
    assert any("no index.json" in error for error in run.errors)


def test_a_deep_check_repairs_wrong_bytes_of_the_right_size(source, copy, tmp_path):
    base = layer("base")
    for name in "ab":
        source.push(f"shop/{name}", "v1", image(name, [base]))
    ends = f"{source.host}/shop/*", f"oci:{tmp_path}"
    copy(*ends).succeeded()
    files = [tmp_path.joinpath(name, "blobs", *base.digest.split(":")) for name in "ab"]
    files[0].write_bytes(base.data[::-1])  # and so its hard link
    assert copy("--deep", *ends).counts == (2, 0, 0, 0)
    assert [file.read_bytes() for file in files] == [base.data] * 2


def test_oras_discovers_the_referrers_of_an_untagged_subject(source, copy, target, tmp_path):
    source.push("app", "v1", index([WEB]))
    sbom = source.attach("app", artifact("sbom", WEB))
    copy(f"{source.host}/app", f"oci:{tmp_path}/app").succeeded()
    flags = "discover", "--oci-layout", "--format=json"
    assert sbom.digest in run_client("oras", *flags, f"app@{WEB.digest}", home=tmp_path).stdout
    assert copy(f"oci:{tmp_path}/app", f"{target.host}/app").succeeded().of("left_out") == []
