"""Installed outside the checkout, it does the same job. Runs with --installed."""

import json
import subprocess
import sys
import urllib.request

import pytest

from tests.site.server import ROOT, Server, environment
from tests.site.setup import RELEASE
from tests.support import images
from tests.support.waiting import wait_for


def install(source, folder):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    requirement = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", folder, ROOT], check=True)
        [requirement] = folder.glob("*.whl")
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", requirement], check=True)
    return folder / "venv/bin/transship"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_portal_syncs_a_release(source, tmp_path, start_registry):
    transship = install(source, tmp_path)
    (tmp_path / "tool.py").write_text("raise SystemExit('a stray tool.py ran')")
    east, west = start_registry(tls=True, auth="token"), start_registry(auth="basic")
    image = east.push("shop/1.4/api", "v1", images.image("api"))
    regions = [
        {"name": name, "registries": [{"host": server.host, **server.settings}]}
        for name, server in {"east": east, "west": west}.items()
    ]
    (tmp_path / "setup.json").write_text(json.dumps({"regions": regions}))
    variables = {"TRANSSHIP_DATA_DIR": "", "HOME": tmp_path}

    def command(*arguments):
        options = {"env": environment(variables), "cwd": tmp_path, "text": True}
        return subprocess.check_output([transship, *arguments], **options).strip()

    command("apply", "setup.json")
    with Server(tmp_path / "log", ["serve"], variables, [transship], tmp_path) as server:
        token = command("token", "admin")
        path = f"runs/{server.api(token, 'syncs', RELEASE)[1]['id']}"
        wait_for(lambda: server.api(token, path)[1]["finished_at"])
        assert server.api(token, path)[1]["status"] == "succeeded"
        for page in ("/login/", "/static/transship/frame.css"):
            urllib.request.urlopen(server.url + page).close()
    west.assert_whole("shop/1.4/api", "v1", image.digest)
    assert (tmp_path / ".local/share/transship/transship.sqlite3").exists()
