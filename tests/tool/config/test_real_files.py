"""Files, flags and folders as people who come from other tools have them."""

import json

import pytest

from tests.support.images import image
from tests.tool.running import command_line
from tool import config
from tool.cli.arguments import parse_arguments
from tool.cli.jobs import job_from
from tool.errors import ConfigError


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return str(tmp_path / name)

    return write


def test_spare_keys_are_skipped_with_a_warning(write):
    account = {"username": "ops", "identityToken": "t", "email": "a@b.c", "key:hunter2 x": None}
    file = write({"auth": {"a.io": account}, "images": {"a.io/x": "b.io/x"}, "images_old": {}})
    warnings = []
    job = config.read(config=file, warn=warnings.append)
    assert job["registries"] == {"a.io": {"username": "ops", "identity_token": "t"}}
    assert [text.removeprefix(file) for text in warnings] == [
        ": The key 'images_old' is not known, and was skipped.",
        ", entry 'a.io': The key 'email' is not known, and was skipped.",
        ", entry 'a.io': A key is not known, and was skipped.",
    ]


def test_a_near_miss_of_a_section_stays_an_error(write):
    with pytest.raises(ConfigError, match="no key 'image'"):
        config.read(config=write({"image": {"a.io/x": "b.io/x"}}))


@pytest.mark.parametrize("key", ["user", "passwd", "pass", "insecured", "ca_files"])
def test_a_near_miss_stays_an_error(write, key):
    with pytest.raises(ConfigError, match=f"no key '{key}'"):
        config.read(auth=write({"a.io": {key: "x"}}))


@pytest.mark.parametrize("text", ['{\n  // ours\n  "a.io/x": "b.io/x"\n}', '\n/* ours */ {"a": 1}'])
def test_a_comment_in_json_is_named(write, text):
    with pytest.raises(ConfigError, match="line 2: JSON has no comments"):
        config.read(images=write(text))


@pytest.mark.parametrize(
    ("flags", "variables", "paths"),
    [
        (["--registry=b.io", "--namespace=ours"], {}, ["ours/kube/proxy", "ours/nginx"]),
        ([], {"DEFAULT_REGISTRY": "b.io", "DEFAULT_NAMESPACE": "n"}, ["n/kube/proxy", "n/nginx"]),
        (["--registry=https://b.io/"], {}, ["coreos/kube/proxy", "library/nginx"]),
    ],
)
def test_a_default_destination(write, monkeypatch, flags, variables, paths):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    file = write({"a.io/coreos/kube/proxy:v1": "", "nginx": None, "a.io/x": "c.io/x"})
    rules = job_from(parse_arguments(["--images", file, *flags])).rules
    assert [str(each.destinations[0]) for each in rules] == [
        *(f"b.io/{path}" for path in paths),
        "c.io/x",
    ]


def test_certs_d_gives_the_authority_and_the_client_certificate(
    start_registry, source, tmp_path, monkeypatch
):
    registry, built = start_registry(tls=True, mutual_tls=True), source.push("app", "v1", image(1))
    ends = "--plain-http", source.host, f"{source.host}/app", f"{registry.host}/app"
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / ".config/containers/certs.d" / registry.host
    folder.mkdir(parents=True)

    (folder / "ca.crt").write_text(registry.ca_pem)
    assert "wants a client certificate" in command_line(*ends).error
    (folder / "client.cert").write_text(registry.settings["client_certificate"])
    (folder / "client.key").write_text(registry.settings["client_key"])
    command_line(*ends).succeeded()
    registry.assert_whole("app", "v1", built.digest)
