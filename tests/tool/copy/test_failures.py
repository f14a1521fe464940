"""What goes wrong is named, and spoils nothing else."""

import json

import pytest

from tests.support.images import image
from tests.support.registry import DockerRegistry
from tests.support.waiting import free_port
from tests.tool.faulty import Reply, error
from tests.tool.running import inspect, mirror, rule, sync


def test_a_missing_layer_and_a_missing_repository_leave_the_rest_copied(east, west, ns):
    images = {f"v{n}": east.push(ns, f"v{n}", image((ns, n))) for n in range(20)}
    east.delete_blob(ns, images["v7"].blobs[1].digest)

    result = sync(
        [east, west],
        rule(f"{east.host}/{ns}", f"{west.host}/{ns}"),
        rule(f"{east.host}/{ns}/absent", f"{west.host}/{ns}/absent"),
    )

    assert result.counts == (19, 0, 1, 1)
    assert west.tags(ns) == sorted(images.keys() - {"v7"})
    unresolved, failed = result.errors
    assert "NAME_UNKNOWN" in unresolved
    assert images["v7"].blobs[1].digest in failed
    assert "BLOB_UNKNOWN" in failed


def test_a_named_tag_that_is_not_there_is_a_failed_image(east, west, ns):
    east.push(ns, "v1", image(ns))
    result = mirror(east, west, name=ns, tags={"names": ["v1", "v2"]})
    assert result.counts == (1, 0, 1, 0)
    assert "MANIFEST_UNKNOWN" in result.error


def test_a_release_with_no_images_fails(east, west, ns):
    result = sync([east, west], rule(f"{east.host}/{ns}/9.9", f"{west.host}/x", prefix=True))
    assert result.of("unresolved")[0]["prefix"] is True
    assert "No images found" in result.error
    assert f"{ns}/9.9" in result.error


@pytest.mark.parametrize("side", ["east", "west"])
def test_a_wrong_password_is_tried_at_most_five_times(request, east, west, ns, side):
    registry = request.getfixturevalue(side)
    tags = [f"v{n}" for n in range(10)]
    rules = [
        rule(f"{registry.host}/{ns}/app-{n}", f"{registry.host}/{ns}/copy-{n}", names=tags)
        for n in range(100)
    ]

    result = sync([(registry, {"password": "wrong-Horse"})], *rules)

    assert result.counts == (0, 0, 1000, 0)
    assert all(f"{registry.host} refused the password of ops" in error for error in result.errors)
    assert registry.sign_ins <= 5
    assert len(registry.requests(containing=ns)) <= 5
    assert "wrong-Horse" not in json.dumps(result.events)


def test_an_unreachable_destination_does_not_fail_another(east, west, ns):
    built, dead = east.push(ns, "v1", image(ns)), f"127.0.0.1:{free_port()}"
    result = sync([east, west], rule(f"{east.host}/{ns}", f"{dead}/{ns}", f"{west.host}/{ns}"))
    assert f"{dead} is unreachable (Connection refused)" in result.error
    west.assert_whole(ns, "v1", built.digest)


def test_a_read_only_registry_is_quoted(east, tmp_path, ns):
    east.push(ns, "v1", image(ns))
    with DockerRegistry(tmp_path, read_only=True) as frozen:
        result = sync([east, frozen], rule(f"{east.host}/{ns}", f"{frozen.host}/{ns}"))
    assert "HTTP 405, Method not allowed" in result.error


def test_two_sources_for_one_tag_are_refused_before_any_write(east, west, ns):
    for team in "ab":
        east.push(f"{ns}/{team}/app", "v1", image(team))
    east.push(f"{ns}/a/innocent", "v1", image("innocent"))
    rules = [rule(f"{east.host}/{ns}/{team}", f"{west.host}/{ns}", prefix=True) for team in "ab"]

    result = sync([east, west], *rules)

    assert f"{ns}/a/app:v1" in result.finished["error"]
    assert f"{ns}/b/app:v1" in result.finished["error"]
    assert west.writes() == []


class TestInspect:
    @pytest.mark.parametrize("side", ["east", "west"])
    def test_success_lists_the_repositories(self, request, ns, side):
        registry = request.getfixturevalue(side)
        registry.push(ns, "v1", image(ns))
        verdict = inspect(registry.host, registry.settings)
        assert verdict["result"] == "ok"
        assert ns in verdict["repositories"]

    @pytest.mark.parametrize(
        ("side", "change", "result"),
        [
            ("east", {"password": "wrong"}, "password"),
            ("west", {"password": "wrong"}, "password"),
            ("east", {"username": "", "password": ""}, "no_account"),
            ("west", {"ca_bundle": ""}, "tls"),
            ("east", {"plain_http": False}, "tls"),
            ("west", {"ca_bundle": "", "skip_verify": True}, "ok"),
            ("west", {"ca_bundle": "", "insecure": True}, "ok"),
            ("east", {"plain_http": False, "insecure": True}, "ok"),
            ("west", {"plain_http": True}, "tls"),
            ("west", {"ca_bundle": "not PEM"}, "error"),
        ],
    )
    def test_causes_are_told_apart(self, request, side, change, result):
        registry = request.getfixturevalue(side)
        assert inspect(registry.host, registry.settings | change)["result"] == result

    @pytest.mark.parametrize("reply", [Reply(200, b"<html>Welcome</html>"), Reply(404)])
    def test_an_ordinary_web_server(self, source, reply):
        source.fault("", reply)
        assert inspect(source.host, source.settings)["result"] == "not_registry"

    def test_an_account_that_may_list_but_not_pull(self, source):
        source.push("app", "v1", image("app"))
        source.fault("/v2/app/", error(403, "DENIED", "no pull"))
        verdict = inspect(source.host, source.settings)
        assert "It lists 1 repository. Pulling failed." in verdict["text"]

    def test_a_closed_port(self):
        assert inspect(f"127.0.0.1:{free_port()}", {})["result"] == "unreachable"

    def test_an_unknown_name(self):
        # No resolver is ever asked about a name in this domain (RFC 7686).
        assert inspect("registry.onion", {})["result"] == "dns"
