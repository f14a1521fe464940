"""What must work on every registry, as a destination and as a source."""

import json

import pytest

from tests.support.cosign import FORMS
from tests.support.images import artifact, attestation, build_cache, image, index, layer
from tests.support.programs import run_client
from tests.support.skopeo import write_docker_config
from tests.tool.running import inspect, mirror, rule, sync

NAMES = {
    "distribution": None,
    "crane": None,
    "gitea": "Gitea",
    "harbor": "Harbor",
    "quay": "Quay",
    "docker-hub": "Docker Hub",
    "gitlab": "GitLab",
    "ecr": "Amazon ECR",
    "nexus": "Nexus",
}


def there_and_back(other, registry, ns, **options):
    """Copies NS/out to the registry, and from there to NS/back."""
    first = mirror(other, registry, name=f"{ns}/out", **options).succeeded()
    back = rule(
        f"{registry.host}/{ns}/out", f"{other.host}/{ns}/back", prefix=options.get("prefix", False)
    )
    return first, sync([registry, other], back)


def test_indexes_and_referrers(other, registry, ns):
    amd, arm = image(ns), image(ns, platform="linux/arm64")
    built = {
        "oci": index([amd, arm, attestation(amd)]),
        "docker": index([image((ns, "docker"), docker=True)], docker=True),
        "plain": image((ns, "plain")),
    }
    for tag, each in built.items():
        other.push(f"{ns}/out", tag, each)
    sbom = other.attach(f"{ns}/out", artifact("sbom", built["oci"]))
    of_child = other.attach(f"{ns}/out", artifact("of the child", arm))

    preview = mirror(other, registry, name=f"{ns}/out", dry_run=True).succeeded()
    assert {each["outcome"] for each in preview.of("image")} == {"new"}
    out, back = there_and_back(other, registry, ns)

    assert out.counts == back.counts == (3, 0, 0, 0)
    for tag, each in built.items():
        registry.assert_whole(f"{ns}/out", tag, each.digest)
        other.assert_whole(f"{ns}/back", tag, each.digest)
    assert other.referrers(f"{ns}/back", built["oci"].digest) == {sbom.digest}
    assert other.referrers(f"{ns}/back", arm.digest) == {of_child.digest}
    assert mirror(other, registry, name=f"{ns}/out", deep=True).counts == (0, 3, 0, 0)


def test_a_tag_moves(other, registry, ns):
    old, new = registry.push(ns, "v1", image((ns, "old"))), other.push(ns, "v1", image(ns))
    assert mirror(other, registry, name=ns).succeeded().image["previous"] == old.digest
    registry.assert_whole(ns, "v1", new.digest)


def test_a_prefix_in_pages_with_a_shared_layer(other, registry, product, ns, monkeypatch):
    if product != "crane":  # its catalog has no pages; test_paging.py has its tags
        monkeypatch.setattr("tool.stores.pages.PAGE_SIZE", 2)
    base = layer(ns, 200_000)
    built = {
        (name, tag): other.push(f"{ns}/out/{name}", tag, image((ns, name, tag), [base]))
        for name, tags in {"api": "1234", "db": "1", "web/ui": "123"}.items()
        for tag in tags
    }

    out, back = there_and_back(other, registry, ns, prefix=True)

    mounts = product not in ("crane", "ecr")
    assert out.finished["bytes_sent"] // base.size == (1 if mounts else 3)
    for (name, tag), each in built.items():
        registry.assert_whole(f"{ns}/out/{name}", tag, each.digest)
        if product != "gitlab":
            other.assert_whole(f"{ns}/back/{name}", tag, each.digest)
    if product == "gitlab":
        assert "Name the repositories instead of a prefix" in back.error


def test_chunks(other, registry, ns):
    built = other.push(ns, "v1", image(ns, [layer(ns, 250_000)]))
    mirror(other, (registry, {"chunk_size": "100 kB"}), name=ns).succeeded()
    registry.assert_whole(ns, "v1", built.digest)


def test_a_promotion_within_it(registry, ns):
    built = registry.push(f"{ns}/rc", "v1", index([image(ns)]))
    sync([registry], rule(f"{registry.host}/{ns}/rc", f"{registry.host}/{ns}/ga")).succeeded()
    registry.assert_whole(f"{ns}/ga", "v1", built.digest)


def test_buildkits_cache(other, registry, product, ns):
    cache = other.push(f"{ns}/out", "cache", build_cache(ns))
    if product == "gitea":  # it takes only manifests in an index
        assert "HTTP 4" in mirror(other, registry, name=f"{ns}/out").error
        return
    there_and_back(other, registry, ns)[1].succeeded()
    other.assert_whole(f"{ns}/back", "cache", cache.digest)


@pytest.fixture(scope="session")
def signed(other, cosign):
    built = other.push("ops/signed", "v1", index([image("signed")]))
    for form in FORMS:
        cosign.sign(other, "ops/signed", built.digest, form)
    return f"{other.host}/ops/signed"


def test_cosigns_signatures_verify(other, registry, ns, cosign, signed):
    there = f"{registry.host}/{ns}"
    sync([other, registry], rule(signed, there, names=["v1"])).succeeded()
    sync([other, registry], rule(there, f"{other.host}/{ns}", names=["v1"])).succeeded()
    assert all(cosign.verifies(registry, ns, "v1", form) for form in FORMS)
    assert other.tags(ns) == other.tags("ops/signed")


def test_cosign_finds_nothing_if_they_are_left_out(other, distribution, ns, cosign, signed):
    only = rule(signed, f"{distribution.host}/{ns}")
    sync([other, distribution], only, referrers=False).succeeded()
    assert not any(cosign.verifies(distribution, ns, "v1", form) for form in FORMS)


def helm(folder, registry, *arguments):
    config = write_docker_config(folder / "config.json", [registry])
    tls = f"--ca-file={registry.ca_file}" if registry.tls else "--plain-http"
    run_client("helm", *arguments, tls, f"--registry-config={config}", home=folder)


@pytest.fixture(scope="session")
def chart(other, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chart")
    (folder / "shop").mkdir()
    fields = {"apiVersion": "v2", "name": "shop", "version": "1.3.0+b7"}
    (folder / "shop/Chart.yaml").write_text(json.dumps(fields))
    run_client("helm", "package", "shop", home=folder)
    helm(folder, other, "push", "shop-1.3.0+b7.tgz", f"oci://{other.host}/ops/charts")
    return folder / "shop-1.3.0+b7.tgz"


def test_a_helm_chart_is_chosen_by_its_version_and_pulls(other, registry, ns, chart, tmp_path):
    there = f"{registry.host}/{ns}/shop"
    only = rule(f"{other.host}/ops/charts/shop", there, versions=">=1.2")
    sync([other, registry], only, platforms=["linux/amd64"]).succeeded()
    helm(tmp_path, registry, "pull", f"oci://{there}", "--version=1.3.0+b7")
    (pulled,) = tmp_path.glob("*.tgz")
    assert pulled.read_bytes() == chart.read_bytes()


def test_the_connection_test(registry, product, ns):
    registry.push(ns, "v1", image(ns))
    verdict = inspect(registry.host, registry.settings)
    assert verdict["result"] == "ok"
    assert (f"seems to be {NAMES[product] or ''}" in verdict["text"]) == bool(NAMES[product])
    if product in ("docker-hub", "gitlab"):
        assert "Pulling was not tried" in verdict["text"]
    else:
        assert ns in verdict["repositories"]
        assert "Pulling works" in verdict["text"]
    if registry.auth:
        assert inspect(registry.host, registry.settings | {"password": "x"})["result"] == "password"
