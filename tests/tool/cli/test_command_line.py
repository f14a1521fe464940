"""The command, as people and image-syncer's scripts call it."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
import yaml

from tests.support.images import image, index
from tests.support.registry import PASSWORD, USERNAME
from tests.support.skopeo import write_docker_config
from tests.tool.running import COMMAND
from tool import __version__

ALL_WELL = "Finished, 0 sync tasks failed, 0 tasks generate failed"


@pytest.fixture
def command(tmp_path):
    """Runs it in an empty home, and gives its status and the lines of both its streams."""

    def run(*arguments, stdout=subprocess.PIPE, **variables):
        result = subprocess.run(
            [*COMMAND, *arguments],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "PATH": os.environ["PATH"], **variables},
            stdout=stdout,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=60,
        )
        return result.returncode, (result.stdout or "").splitlines()

    return run


@pytest.fixture
def ends(source, target):
    """Arguments that copy the repository app."""
    source.push("app", "v1", image("app"))
    hosts = f"{source.host},{target.host}"
    return "--plain-http", hosts, f"{source.host}/app", f"{target.host}/app"


def test_an_image_syncer_script_keeps_working(command, tmp_path, east, west, ns):
    built = {tag: east.push(ns, tag, image(tag)) for tag in ("a", "b", "rc-1", "rc-2")}
    account = {"username": USERNAME, "password": "${SECRET}", "insecure": True}
    auth = {east.host: account, west.host: {"password": "wrong"}, f"{west.host}/{ns}": account}
    source, there = f"{east.host}/{ns}", f"{west.host}/{ns}"
    images = {
        source: "$THERE/all",
        f"{source}:a,b": [f"{there}/paired:x,y", f"{there}/listed"],
        f"{source}:/^rc/": f"{there}/regex",
        f"{source}@{built['a'].digest}": f"{there}/digest",
    }
    (tmp_path / "auth.yaml").write_text(yaml.safe_dump(auth))
    (tmp_path / "images.json").write_text(json.dumps(images))

    status, lines = command(
        *("--auth=auth.yaml", "--images", "images.json", "--proc=6", "-r", "2"),
        *("--output-success-images", "done.json", "--output-images-format=json"),
        SECRET=PASSWORD,
        THERE=there,
    )

    assert (status, lines[-1]) == (0, ALL_WELL)
    assert re.fullmatch(r"Synchronization finished, 0 tasks failed, cost [\d.]+s\.", lines[-2])
    assert lines[-3].startswith("11 copied, 0 unchanged, 0 failed; ")
    assert west.tags(f"{ns}/all") == sorted(built)
    assert west.tags(f"{ns}/listed") == ["a", "b"]
    assert west.tags(f"{ns}/regex") == ["rc-1", "rc-2"]
    west.assert_whole(f"{ns}/paired", "y", built["b"].digest)
    west.assert_whole(f"{ns}/digest", built["a"].digest, built["a"].digest)
    done = json.loads((tmp_path / "done.json").read_text())
    assert done[f"{source}:a"] == [f"{there}/all:a", f"{there}/listed:a", f"{there}/paired:x"]


def test_the_last_line_counts_images_and_rules_apart(command, tmp_path, source, target, ends):
    auth = {source.host: {"insecure": True}, target.host: {"insecure": True}}
    images = {f"{source.host}/{name}": ends[-1] for name in ("app:v1,v2,v3", "absent")}
    (tmp_path / "config.json").write_text(json.dumps({"auth": auth, "images": images}))

    status, lines = command("--config", "config.json", "--log=log", "--output-success-images=done")

    assert (status, lines[-1]) == (1, "Finished, 2 sync tasks failed, 1 tasks generate failed")
    assert lines[-2].startswith("Synchronization finished, 3 tasks failed")
    log = (tmp_path / "log").read_text().splitlines()
    assert log[-1] == lines[-1]
    assert any(" copied     " in line for line in log)
    assert yaml.safe_load((tmp_path / "done").read_text()) == {f"{ends[-2]}:v1": [f"{ends[-1]}:v1"]}


def test_a_refused_job_writes_nothing_and_does_not_read_as_success(command, tmp_path, target, ends):
    (tmp_path / "images.yaml").write_text(f"{ends[-2]}: {ends[-1]}\n{ends[-2]}:v1: $UNSET/app\n")
    status, lines = command(*ends[:2], "--images", "images.yaml")
    assert status == 1
    assert lines.pop(1).startswith("Synchronization finished, 1 tasks failed")
    assert lines == [
        f"images.yaml, entry '{ends[-2]}:v1': The variable UNSET is not set. Export it.",
        "Finished, 0 sync tasks failed, 1 tasks generate failed",
    ]
    assert target.seen == []


def test_accounts_come_from_dockers_config_and_trust_from_ssl_cert_file(
    command, tmp_path, east, west, ns
):
    built = east.push(ns, "v1", image(ns))
    write_docker_config(tmp_path / "config.json", [east, west])
    status, lines = command(
        *(f"{east.host}/{ns}:v1", f"{west.host}/{ns}", "--plain-http", east.host),
        DOCKER_CONFIG=str(tmp_path),
        SSL_CERT_FILE=str(west.ca_file),
    )
    assert status == 0, lines
    west.assert_whole(ns, "v1", built.digest)
    assert (tmp_path / ".cache/transship/hints.sqlite3").exists()


def test_os_and_arch_choose_platforms(command, source, target, ends):
    platforms = ["linux/amd64", "linux/arm/v6", "linux/arm/v7", "windows/amd64"]
    children = [image("multi", platform=platform) for platform in platforms]
    source.push("app", "v1", index(children))
    assert command(*ends, "--os", "linux", "--arch", "amd64", "--arch", "arm:v7")[0] == 0
    assert target.manifest("app", "v1")["manifests"] == [children[0].entry, children[2].entry]


def test_force_writes_an_unchanged_manifest_and_json_is_all_events(command, target, ends):
    target.push("app", "v1", image("app"))
    status, lines = command(*ends, "--force=true", "--json")
    assert (status, [json.loads(line) for line in lines][-1]["copied"]) == (0, 1)
    assert [request.path for request in target.writes()] == ["/v2/app/manifests/v1"]


def test_a_terminal_gets_progress_bars(command, ends):
    screen, terminal = pty.openpty()
    status, _ = command(*ends, stdout=terminal, TERM="xterm")
    os.close(terminal)
    raw = b""
    with suppress(OSError):  # how a terminal says that all is read
        while chunk := os.read(screen, 4096):
            raw += chunk
    os.close(screen)
    shown = raw.decode()
    assert status == 0
    assert "Images" in shown
    assert "━" in shown
    assert shown.rstrip().endswith(ALL_WELL)


def test_version_and_help(command):
    assert command("--version") == (0, [f"transship-sync {__version__}"])
    assert "examples:" in command("--help")[1]
    assert command()[0] == 2
