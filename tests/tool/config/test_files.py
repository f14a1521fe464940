"""Config files are read as they were meant, or refused with the file, the entry and the fix."""

import json

import pytest

from tests.support.tokens import basic_authorization
from tool import config
from tool.cli.arguments import parse_arguments
from tool.cli.jobs import job_from
from tool.config import files
from tool.errors import ConfigError
from tool.oci.reference import Location
from tool.protocol.spec import JobSpec


@pytest.fixture
def write(tmp_path):
    def write(text, name="file.yaml"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("password", ["007", "no", "1e3", "0x1F", "2024-01-01", "12:30", "true"])
def test_a_password_stays_the_text_that_was_typed(write, password):
    job = config.read(auth=write(f"a.io:\n  username: ops\n  password: {password}\n"))
    assert job["registries"]["a.io"]["password"] == password


def test_json_with_a_bom_crlf_tabs_and_numbers(write):
    text = '\ufeff{\r\n\t"a": [1.10, true, null],\r\n\t"b": "\\ud83d\\ude00"\r\n}'
    assert files.load(write(text, "file.json")) == {"a": ["1.10", "true", None], "b": "😀"}


def test_yaml_anchors_and_merges(write):
    text = "a.io: &ops {username: ops, password: x}\nb.io:\n  <<: *ops\n  password: y\n"
    assert config.read(auth=write(text))["registries"]["b.io"] == {
        "username": "ops",
        "password": "y",
    }


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("f.yaml", "a: 1\nb: 2\na: 3\n", "f.yaml, line 3: the key 'a' is there twice"),
        ("f.json", '{\n\t"a": 1,\n\t"a": 2\n}', "f.json, line 3: the key 'a' is there twice"),
        ("f.yaml", "password: *hunter2\n", "line 1: a value that starts with *"),
        ("f.yaml", "password: !hunter2\n", "line 1: a value that starts with !"),
        ("f.yaml", "a:\n  password: hunter2: x\n", "line 2"),
        ("f.yaml", "a: &a [*a]\n", "nested too deeply"),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_not_quoted(write, name, text, cause):
    with pytest.raises(ConfigError) as refusal:
        files.load(write(text, name))
    assert cause in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_variables_expand_only_as_whole_values_of_an_auth_file(write, monkeypatch):
    monkeypatch.setenv("SECRET", "expanded")
    entry = {"a.io": {"username": "robot$project+name", "password": "$SECRET"}}
    from_auth = config.read(auth=write(json.dumps(entry)))["registries"]["a.io"]
    assert from_auth == {"username": "robot$project+name", "password": "expanded"}
    assert config.read(config=write(json.dumps({"auth": entry})))["registries"] == entry


def test_the_longest_auth_key_that_ends_at_a_slash_wins(write):
    keys = ["a.io", "a.io/team", "https://A.io/team/sub/"]
    job = JobSpec.parse(
        config.read(auth=write(json.dumps({key: {"Username": key} for key in keys})))
    )
    paths = ["teams/app", "team/app", "team/sub/app"]
    assert [job.settings_for(Location("a.io", path)).username for path in paths] == keys


@pytest.mark.parametrize(
    ("source", "name", "tags"),
    [
        ("a.io:5000/app", "a.io:5000/app", {}),
        (" https://A.io/app:1, 2 ", "a.io/app", {"names": ["1", "2"]}),
        ("a.io/app:/^v\\d{1,2}(?:/|@)/", "a.io/app", {"regex": "^v\\d{1,2}(?:/|@)"}),
        ("nginx:1.27", "docker.io/library/nginx", {"names": ["1.27"]}),
        ("grafana/loki:/^3/", "docker.io/grafana/loki", {"regex": "^3"}),
        ("localhost/app", "localhost/app", {}),
        ("oci:/media/My Disk/app:v1", "oci:/media/My Disk/app", {"names": ["v1"]}),
    ],
)
def test_forms_of_a_source(write, source, name, tags):
    (rule,) = config.read(images=write(json.dumps({source: "b.io/app"})))["rules"]
    assert (rule["source"], rule["tags"]) == (name, tags)


@pytest.mark.parametrize(
    ("source", "destination", "cause"),
    [
        ("a.io/app:a,b", "b.io/app:x", "as many tags"),
        ("a.io/app", "b.io/app:x", "as many tags"),
        ("a.io/app", None, "no destination"),
        ("a.io/app", [{"a": "b"}], "list of texts"),
        ("a.io/App", "b.io/app", "lower-case"),
        ("a.io/app*", "b.io/app", "A * stands only at the end"),
        ("a.io/*/app", "b.io/app", "A * stands only at the end"),
        ("a.io/app", "oci:~no-such-user/app", "~no-such-user is nobody's home"),
        ("a.io/app:", "b.io/app", "Write one of"),
        ("a.io/app:/(/", "b.io/app", "not a regular expression"),
        ("a.io/app:no good", "b.io/app", "not a legal tag"),
        ("a.io/app@sha256:abc", "b.io/app", "not a digest"),
        ("a.io/app", "b.io", "names no repository"),
        ("a.io/app", "ops:hunter2@b.io/app", "password does not belong"),
        ("a.io/app", {"destinations": "b.io/app", "tags": {"versions": "soon"}}, "version range"),
        ("a.io/app", {"destination": "b.io/app"}, "no key 'destination'"),
    ],
)
def test_a_bad_entry_is_named(write, source, destination, cause):
    with pytest.raises(ConfigError) as refusal:
        config.read(images=write(json.dumps({source: destination})))
    assert f"file.yaml, entry '{source}': " in str(refusal.value)
    assert cause in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.io: {pasword: x}", "no key 'pasword'"),
        ("a.io: {insecure: perhaps}", "true or false"),
        ("a.io: {bandwidth: fast}", "not a size"),
        ("a.io: {}\nhttps://A.io/v2/: {}", "has an entry already"),
        ("ops:hunter2@a.io: {}", "entry '***@a.io'"),
    ],
)
def test_a_bad_account_is_named(write, text, cause):
    with pytest.raises(ConfigError) as refusal:
        config.read(auth=write(text))
    assert cause in str(refusal.value)


def test_dockers_config_fills_in_what_the_auth_file_lacks(write, tmp_path, monkeypatch):
    hub = {"auth": basic_authorization("me", "a:b").split()[1]}
    docker = {
        "auths": {"https://index.docker.io/v1/": hub, "b.io": {}, "d.io": hub},
        "credHelpers": {"c.io": "ecr-login"},
        "credsStore": "pass",
    }
    monkeypatch.delenv("REGISTRY_AUTH_FILE", raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(write(json.dumps(docker), "config.json").parent))
    auth = write("c.io: {insecure: yes}\nd.io: {username: ops, password: x}")
    words = ["--auth", str(auth), "nginx", "b.io/x", "c.io/x", "d.io/x"]

    job = job_from(parse_arguments(words))

    hub, b, c, d = (job.settings_for(Location(h)) for h in ("docker.io", "b.io", "c.io", "d.io"))
    assert (hub.username, hub.password) == ("me", "a:b")
    assert (b.helper, c.helper, c.insecure, d.username) == ("pass", "ecr-login", True, "ops")
    assert "a:b" not in repr(job)


def test_flags_choose_repositories_and_tags():
    words = ["--tags=v1,2.*", "--newest=2", "--exclude=test-*", "oci:/in/*", "oci:/out"]
    (rule,) = job_from(parse_arguments(words)).rules
    assert (rule.prefix, rule.exclude) == (True, ("test-*",))
    assert (rule.tags.names, rule.tags.globs, rule.tags.newest) == (("v1",), ("2.*",), 2)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--tags=v1 v2", "'v1 v2' is not a legal tag"), ("--regex=(", "'(' is not a regular")],
)
def test_a_bad_flag_is_not_blamed_on_the_file(write, flag, cause):
    with pytest.raises(ConfigError) as refusal:
        job_from(parse_arguments([flag, "--images", str(write("a.io/app: b.io/app"))]))
    assert str(refusal.value).startswith(cause)


@pytest.mark.parametrize("host", ["b.io:5000", "localhost:5000", "[::1]:5000"])
def test_a_whole_registry_with_a_port_can_be_the_destination(host):
    (rule,) = job_from(parse_arguments(["a.io/shop/*", host])).rules
    assert rule.destinations == (Location(host),)
