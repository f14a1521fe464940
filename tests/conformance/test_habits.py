"""Habits of single products that once gave a wrong result."""

import json

import pytest

from tests.support import vendors
from tests.support.images import artifact, attestation, image, index, layer
from tests.support.vendors import signed_in
from tests.tool.faulty import Reply, document, error
from tests.tool.running import inspect, mirror, rule, sync

ANONYMOUS = {"username": "", "password": ""}


def sign(registry, name, built):
    """Adds cosign's `.sig` tag, and returns it."""
    tag = f"{built.digest.replace(':', '-')}.sig"
    registry.push(name, tag, image(("signature", built.digest)))
    return tag


@pytest.mark.parametrize("name", ["harbor", "docker-hub"])
def test_a_namespace_is_listed_by_the_products_own_api(vendor, other, ns, name, monkeypatch):
    monkeypatch.setattr("tool.stores.catalog.API_PAGE_SIZE", 3)
    monkeypatch.setattr(vendors, "API_PAGE", 3)
    registry, project = vendor(name, vendors.harbor_robot), ns.replace("/", "-")
    for each in "abcd":
        registry.push(f"{project}/1.4/{each}", "v1", image(each))
    assert mirror(registry, other, name=f"{project}/1.4", prefix=True).counts == (4, 0, 0, 0)

    registry.habits.insert(0, lambda _, call: error(403) if "page=2" in call.path else None)
    assert "Page 2 failed" in mirror(registry, other, name=project, prefix=True).error


def test_harbors_catalog_gets_the_password_that_it_asks_for(vendor, other, ns):
    harbor = vendor("harbor")
    harbor.push(f"{ns}/api", "v1", image(ns))
    mirror(harbor, other, name=ns, prefix=True).succeeded()
    assert harbor.requests(containing="/api/v2.0/") == []


def test_a_harbor_robots_connection_test_lists_its_projects(vendor, ns):
    harbor = vendor("harbor", vendors.harbor_robot)
    harbor.push(ns, "v1", image(ns))
    assert ns in inspect(harbor.host, harbor.settings)["repositories"]


def test_quays_public_repositories_are_listed_without_an_account(vendor, other, ns):
    quay = vendor("quay")
    for name in ("public-a", "public-b", "private"):
        quay.push(f"{ns}/{name}", "v1", image(name))
    assert mirror((quay, ANONYMOUS), other, name=ns, prefix=True).counts == (2, 0, 0, 0)
    assert mirror(quay, other, name=ns, prefix=True).counts == (1, 2, 0, 0)


@pytest.mark.parametrize("name", ["harbor", "quay"])
def test_a_stranger_is_connected_though_a_token_needs_a_scope(vendor, name):
    registry = vendor(name)
    verdict = inspect(registry.host, registry.settings | ANONYMOUS)
    assert verdict["result"] == "ok"
    assert "without an account" in verdict["text"]


@pytest.mark.parametrize("name", ["harbor", "nexus"])
def test_a_pull_through_cache_does_not_list_the_signature(vendor, other, ns, name):
    @signed_in
    def lists_what_it_has_served(registry, call):
        return document({"tags": ["v1"]}) if call.kind == "tags/list" else None

    cache, child = vendor(name, lists_what_it_has_served), image(ns)
    built = cache.push(ns, "v1", index([child]))
    tags = [sign(cache, ns, built), sign(cache, ns, child), "v1"]
    mirror(cache, other, name=ns).succeeded()
    assert other.tags(ns) == sorted(tags)


def test_one_platform_from_quay_keeps_its_referrers(vendor, other, ns):
    quay, amd = vendor("quay"), image(ns)
    quay.push(ns, "v1", index([amd, image(ns, platform="linux/arm64")]))
    signature = quay.attach(ns, artifact("signature", amd))
    fallback = amd.digest.replace(":", "-")
    quay.habits.insert(0, lambda _, call: Reply(404) if call.reference == fallback else None)
    mirror(quay, other, name=ns, platforms=["linux/amd64"]).succeeded()
    assert other.referrers(ns, amd.digest) == {signature.digest}


@pytest.mark.parametrize("many_tags", [False, True])
def test_an_unchanged_tag_costs_docker_hub_one_get(vendor, other, ns, many_tags):
    @signed_in
    def has_more_pages(registry, call):
        more = document({"tags": ["v1"]}, Link='<?last=v1>; rel="next"')
        return more if many_tags and call.kind == "tags/list" else None

    hub = vendor("docker-hub", has_more_pages)
    images = [image(ns, platform=f"linux/arm/v{number}") for number in range(8)]
    built = index([*images, *map(attestation, images)])
    hub.push(ns, "v1", built), other.push(ns, "v1", built)
    assert mirror(hub, other, name=ns, tags={"names": ["v1"]}).counts == (0, 1, 0, 0)
    assert len(hub.requests("GET", "/manifests/")) == 1


@pytest.mark.parametrize("name", ["quay", "gitlab"])
def test_no_repository_is_created_where_nothing_is_sent(vendor, other, ns, name):
    registry = vendor(name)
    for each in "abcdef":
        other.push(f"{ns}/{each}", "v1", image(each))
    options = {"name": ns, "prefix": True}

    assert "No images found" in mirror(other, registry, tags={"globs": ["v2*"]}, **options).error
    assert "No images found" in mirror(other, registry, platforms=["plan9/386"], **options).error
    assert mirror(other, registry, name=f"{ns}/a", tags={"names": ["v2"]}).counts == (0, 0, 1, 0)
    mirror(other, registry, dry_run=True, **options).succeeded()
    assert registry.created == set()

    other.push(f"{ns}/c", "v2", image("v2"))
    mirror(other, registry, tags={"globs": ["v2*"]}, **options).succeeded()
    assert registry.created == {f"{ns}/c"}
    registry.created.clear()
    assert mirror(other, registry, tags={"globs": ["v2*"]}, **options).counts == (0, 1, 0, 0)
    assert registry.created == set()


def test_a_preview_tells_a_new_repository_from_one_that_is_denied(vendor, other, ns):
    other.attach(ns, artifact("sbom", other.push(ns, "v1", image(ns))))
    assert mirror(other, vendor("quay"), name=ns, dry_run=True).image["outcome"] == "new"

    denying = vendor("quay", lambda registry, call: call.name and registry.challenge())
    denying.push(ns, "v0", image(ns))
    assert "HTTP 401" in mirror(other, denying, name=ns, dry_run=True).error


def test_a_tag_that_harbors_pull_policy_hides_is_replaced_only_by_a_fresh_sync(vendor, other, ns):
    old, new = image((ns, "vulnerable")), other.push(ns, "v1", image(ns))
    harbor = vendor("harbor", vendors.harbor_pull_policy(old.digest))
    harbor.push(ns, "v1", old)
    ends = {"source": f"{other.host}/{ns}:v1", "destination": f"{harbor.host}/{ns}:v1"}

    assert "HTTP 412" in sync([other, harbor], images=[ends | {"expected": old.digest}]).error
    assert "HTTP 412" in mirror(other, harbor, name=ns, overwrite=False).error
    assert "a new sync" in mirror(other, harbor, name=ns, dry_run=True).error
    assert harbor.writes() == []

    assert mirror(other, harbor, name=ns).succeeded().image["previous"] == "unreadable"
    harbor.assert_whole(ns, "v1", new.digest)


@signed_in
def forbids_a_missing_tag(registry, call):
    """sigstore/cosign, issue 2973: some Artifactories."""
    if call.kind == "manifests" and call.command != "PUT":
        return None if registry.digest(call.name, call.reference) else error(403, "DENIED")
    return None


def test_a_403_for_a_missing_tag(vendor, other, ns):
    artifactory = vendor("gitlab", forbids_a_missing_tag)
    built = other.push(ns, "v1", image(ns))
    sign(other, ns, built), other.attach(ns, artifact("sbom", built))
    mirror(other, artifactory, name=ns).succeeded()
    back = rule(f"{artifactory.host}/{ns}", f"{other.host}/{ns}/back")
    sync([artifactory, other], back).succeeded()
    assert other.tags(f"{ns}/back") == other.tags(ns)


def test_a_403_for_a_listed_signature_fails_the_image(vendor, other, ns):
    registry = vendor("gitlab", lambda _, call: error(403) if ".sig" in call.reference else None)
    sign(registry, ns, registry.push(ns, "v1", image(ns)))
    assert "HTTP 403" in mirror(registry, other, name=ns).error


@pytest.mark.parametrize("status", ["delete", "deleting"])
def test_a_blob_that_harbor_has_marked_for_deletion_is_saved(vendor, other, ns, status):
    """Harbor's server/middleware/blob/head_blob.go."""
    base = layer(ns)
    marked = {base.digest}

    @signed_in
    def collects_garbage(registry, call):
        if call.command == "HEAD" and call.reference in marked:
            if status == "deleting":
                return Reply(404)
            marked.clear()
        marked.difference_update(call.query.get("digest", ()))
        return None

    harbor, built = vendor("harbor", collects_garbage), image(ns, [base])
    harbor.push(ns, None, built), other.push(ns, "v1", built)
    mirror(other, harbor, name=ns).succeeded()
    assert marked == set()


class TestWithoutAnIndex:
    @pytest.fixture
    def swr(self, vendor):
        """AliyunContainerService/image-syncer, issues 161 and 163."""

        @signed_in
        def refuses_indexes(registry, call):
            is_write = (call.command, call.kind) == ("PUT", "manifests")
            is_index = is_write and "manifests" in json.loads(call.body())
            return error(400, "MANIFEST_INVALID") if is_index else None

        return vendor("gitlab", refuses_indexes)

    def test_one_platform_goes_as_a_plain_image(self, swr, other, ns):
        amd, arm = image(ns), image(ns, platform="linux/arm64")
        other.push(ns, "v1", index([amd, arm, attestation(arm)]))
        signature, options = sign(other, ns, arm), {"name": ns, "platforms": ["linux/arm64"]}
        assert "MANIFEST_INVALID" in mirror(other, swr, **options).error
        assert mirror(other, swr, no_index=True, **options).counts == (1, 0, 0, 0)
        assert mirror(other, swr, no_index=True, **options).counts == (0, 1, 0, 0)
        swr.assert_whole(ns, "v1", arm.digest)
        assert swr.tags(ns) == [signature, "v1"]

    def test_which_platform_is_never_guessed(self, swr, other, ns):
        amd, arm = image(ns), image(ns, platform="linux/arm64")
        other.push(ns, "two", index([amd, arm])), other.push(ns, "one", index([amd]))
        assert "linux/amd64, linux/arm64" in mirror(other, swr, name=ns, no_index=True).error
        assert swr.tags(ns) == ["one"]
