"""Other tests trust these helpers, so each must be seen to notice what it is there to notice."""

import json
import urllib.request
from urllib.error import HTTPError

import pytest

from tests.support import images
from tests.support.skopeo import skopeo_digest
from tests.support.waiting import wait_for


def fetch(url, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, headers=headers)) as response:
            return response.status, json.load(response)
    except HTTPError as error:
        with error:
            return error.code, json.load(error)


@pytest.mark.parametrize(
    ("tls", "auth", "docker"),
    [(False, None, False), (False, "basic", True), (True, "token", False)],
)
def test_skopeo_reads_what_was_pushed(start_registry, tls, auth, docker):
    registry = start_registry(tls=tls, auth=auth)
    platforms = ["linux/amd64", "linux/arm/v7"]
    children = [images.image("api", platform=each, docker=docker) for each in platforms]
    index = registry.push("shop/api", "v1", images.index(children, docker=docker))
    registry.push("shop/mounted", "v1", index)
    assert registry.requests() == []

    assert skopeo_digest(registry, "shop/mounted", "v1") == index.digest
    assert registry.digest("shop/api", "v1") == index.digest
    assert registry.digest("shop/api", "v2") is None
    assert (registry.tags("shop/api"), registry.tags("absent")) == (["v1"], [])
    wait_for(lambda: len(registry.requests("GET", "/blobs/")) == len(index.all_blobs))


def test_a_missing_blob_or_another_digest_is_noticed(start_registry):
    registry = start_registry(auth="token")
    child = images.image("api")
    index = registry.push("api", "v1", images.index([child, images.attestation(child)]))
    registry.assert_whole("api", "v1", index.digest)
    with pytest.raises(AssertionError, match=f"not {child.digest}"):
        registry.assert_whole("api", "v1", child.digest)

    registry.delete_blob("api", child.blobs[1].digest)
    with pytest.raises(AssertionError, match="gave 404"):
        registry.assert_whole("api", "v1", index.digest)
    with pytest.raises(AssertionError, match=r"blob unknown|404"):
        skopeo_digest(registry, "api", "v1")


def test_attached_artifacts_add_up(start_registry):
    registry = start_registry()
    image = registry.push("api", "v1", images.image("api"))
    attached = {registry.attach("api", images.artifact(seed, image)).digest for seed in "ab"}
    assert registry.referrers("api", image.digest) == attached


@pytest.mark.parametrize("auth", ["basic", "token"])
def test_a_wrong_password_is_refused(start_registry, auth):
    registry = start_registry(auth=auth)
    registry.push("api", "v1", images.image("api"))
    registry.password = "wrong"
    with pytest.raises(AssertionError, match=r"(?i)unauthorized"):
        skopeo_digest(registry, "api", "v1")
    assert registry.sign_ins == (1 if auth == "token" else 0)


def test_a_token_stops_working_after_its_lifetime(start_registry):
    registry = start_registry(auth="token")

    def status(lifetime):
        token = registry.tokens.issue(["registry:catalog:*"], lifetime)
        return fetch(f"{registry.url}/v2/_catalog", Authorization=f"Bearer {token}")[0]

    assert (status(lifetime=50), status(lifetime=-2)) == (200, 401)


def test_the_catalog_comes_in_pages(start_registry):
    registry = start_registry(catalog_page=2)
    for name in "abc":
        registry.push(name, "v1", images.image(name))
    assert fetch(f"{registry.url}/v2/_catalog") == (200, {"repositories": ["a", "b"]})


def test_a_relay_carries_the_registry_and_its_token_service(start_registry, start_relay):
    relay = start_relay(round_trip=0.002)
    registry = start_registry(tls=True, auth="token", relay=relay)
    image = registry.push("api", "v1", images.image("api", [images.layer("big", 9_000_000)]))
    assert relay.traffic() == (0, 0, 0)

    assert skopeo_digest(registry, "api", "v1") == image.digest
    traffic = relay.traffic()
    assert traffic.up < 100_000
    assert 9_000_000 < traffic.down < 9_200_000
