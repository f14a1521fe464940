"""`transship ship` as a pipeline runs it: with a URL, a token and nothing else."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from portal.accounts.tokens import ApiToken
from syncs.models import SyncRun
from syncs.ship.command import main
from tests.site.server import ROOT, TRANSSHIP
from tests.site.setup import add_plan, make_user, output_of, work
from tests.support.waiting import free_port, wait_for
from tests.syncs.shipping import API

ROUTE = ["--from", "east", "--to", "west"]


@pytest.fixture
def token(transactional_db):
    return ApiToken.issue(make_user("Operator"))


@pytest.fixture
def ship(monkeypatch, capsys):
    """Runs it in this process. Returns its exit status, and what it printed to each stream."""

    def run(url, token, *arguments):
        monkeypatch.setenv("TRANSSHIP_URL", url)
        monkeypatch.setenv("TRANSSHIP_TOKEN", token)
        return main(list(arguments)), *capsys.readouterr()

    return run


def test_it_survives_a_restart_of_the_portal_with_one_run(
    start_server, east, west, token, tmp_path
):
    bind = f"127.0.0.1:{free_port()}"
    portal, log = start_server("web", "--bind", bind), tmp_path / "ship.log"
    variables = {"TRANSSHIP_URL": portal.url, "TRANSSHIP_TOKEN": token, "PATH": os.defpath}
    variables["TRANSSHIP_DATA_DIR"] = str(tmp_path / "data")
    with log.open("w") as output:
        command = [*TRANSSHIP, "ship", *ROUTE, f"{API}:v1"]
        client = subprocess.Popen(command, env=variables, cwd=ROOT, stdout=output, stderr=output)
    try:
        wait_for(lambda: "Waiting: No worker" in log.read_text(), timeout=120)
        portal.kill()
        wait_for(lambda: "does not answer" in log.read_text())
        start_server("web", "--bind", bind)
        work()
        assert client.wait(120) == 0
    finally:
        client.kill()
        client.wait()
    run, said = SyncRun.objects.get(), log.read_text().splitlines()
    assert said[1] == f"{portal.url}/runs/{run.pk}/"
    assert said[-run.line_count :] == output_of(run)
    assert west.digest(API, "v1") == east.release[API].digest
    assert not (tmp_path / "data").exists()


def test_a_lost_reply_starts_no_second_run(east, west, token, ship, client):
    """The portal is behind a proxy that answers the first call with 502, after passing it on."""
    calls = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {"Authorization": self.headers["Authorization"]}
            reply = client.generic(
                self.command, self.path, body, "application/json", headers=headers
            )
            calls.append(self.command)
            self.send_response(502 if len(calls) == 1 else reply.status_code)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(reply.content)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        url, results = f"http://127.0.0.1:{proxy.server_port}", []
        shipping = threading.Thread(
            target=lambda: results.append(ship(url, token, *ROUTE, f"{API}:v1"))
        )
        shipping.start()
        proxy.timeout = 0.1
        while shipping.is_alive():
            proxy.handle_request()
            work()
    assert (results[0][0], calls[:2], SyncRun.objects.count()) == (0, ["POST", "POST"], 1)


def test_each_way_to_choose_and_each_result(start_server, east, west, prod, token, ship, tmp_path):
    url = start_server().url
    status, out, _ = ship(url, token, *ROUTE, "--release", "shop/1.4", "--dry-run")
    assert (status, "3 new" in out, west.writes()) == (0, True, [])
    status, out, err = ship(url, token, *ROUTE, "--release", "shop", "--tag", "v1", "--json")
    staged = json.loads(out)
    assert (status, len(staged["results"]), staged["url"] in err) == (0, 3, True)
    assert ship(url, token, "--promote", str(staged["id"]), "--to", "prod", "--as", "live")[0] == 0
    assert prod.digest("live/1.4/api", "v1") == east.release[API].digest
    add_plan("broken", path="nothing")
    status, out, _ = ship(url, token, "--plan", "broken")
    assert (status, "No images found" in out) == (1, True)

    (listed := tmp_path / "images.txt").write_text(f"# ours\n{API}:v1\nshop/web\n", "utf-16")
    status, _, err = ship(url, token, *ROUTE, "--file", str(listed))
    assert (status, err.startswith("Line 3: ")) == (1, True)
    status, _, err = ship(url, token, "--from", "east", "--to", "west,mars", f"{API}:v1")
    assert (status, err.startswith("--to: There is no region named 'mars'")) == (1, True)
    assert "does not accept TRANSSHIP_TOKEN" in ship(url, "wrong", "--plan", "broken")[2]


def test_it_names_what_is_not_set_or_does_not_answer(ship):
    url = f"http://127.0.0.1:{free_port()}"
    assert "Set TRANSSHIP_URL" in ship("", "token", "--plan", "a")[2]
    assert "Set TRANSSHIP_TOKEN" in ship(url, "", "--plan", "a")[2]
    gave_up = f"{url} does not answer. Gave up after 0 s.\n"
    assert ship(url, "token", "--plan", "a", "--patience", "0") == (1, "", gave_up)
