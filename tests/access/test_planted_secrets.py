"""Secrets go in by the ordinary routes, syncs succeed and fail, and then we look everywhere."""

import base64
import re
import socket
import subprocess
import zipfile
from html import unescape
from io import BytesIO
from pathlib import Path
from urllib.parse import urljoin

from django.conf import settings
from django.db import connection
from django.test import Client

from exports.formats import FORMATS
from exports.logs import LOG_TYPES
from portal.jobs.models import TaskRun
from syncs.models import Credential
from tests.exports.making import content_of, start
from tests.site.setup import RELEASE, add_region, finished
from tests.support.waiting import wait_for

WRONG_PASSWORD = "planted-wrong-7731"
TYPED_AS_NAME = "planted-name-2209"


def spellings(*secrets):
    basic = [base64.b64encode(f"ops:{secret}".encode()) for secret in secrets]
    return [*(secret.encode() for secret in secrets), *(each.rstrip(b"=") for each in basic)]


def pages(client):
    """Every page that links lead to, by its path."""
    found, todo = {}, ["/", "/admin/", "/trace/?q=shop&outcome="]
    while todo:
        if (url := todo.pop()) in found:
            continue
        found[url] = client.get(url, follow=True).getvalue()
        links = re.findall(r'<a [^>]*href="(/[^"?#]*)"', found[url].decode(errors="replace"))
        todo += [urljoin(url, unescape(link)) for link in links]
    return found


def unpacked(content):
    if not zipfile.is_zipfile(BytesIO(content)):
        return content
    with zipfile.ZipFile(BytesIO(content)) as book:
        return b"".join(map(book.read, book.namelist()))


def processes_while_running(server, run):
    """Command lines and environments, once the tool is among them."""

    def with_the_tool():
        below = server.processes()
        return any("-m tool" in command for command in below.values()) and below

    seen = b""
    for pid, command in wait_for(with_the_tool).items():
        environment = subprocess.run(["ps", "eww", "-p", str(pid)], capture_output=True).stdout
        seen += command.encode() + environment
    assert not TaskRun.objects.get(pk=run).is_finished
    return seen


def files(folders):
    # Through cat: closing the database's file in this process would drop SQLite's locks on it.
    paths = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    return subprocess.run(["cat", *paths], capture_output=True).stdout


def database_folder():
    if connection.vendor == "sqlite":
        return settings.DATA_DIR
    with connection.cursor() as cursor:
        cursor.execute("CHECKPOINT")
        cursor.execute(
            "SELECT current_setting('data_directory') || '/base/' || oid "
            "FROM pg_database WHERE datname = current_database()"
        )
        return cursor.fetchone()[0]


def test_no_secret_is_found_anywhere(start_server, east, west, signed_in):
    server, client = start_server(), signed_in("Administrator")
    token = re.search(r"tsp_[\w-]+", client.post("/tokens/", {"name": "planted"}).text)[0]
    Client().post("/login/", {"username": TYPED_AS_NAME, "password": WRONG_PASSWORD})

    with socket.create_server(("127.0.0.1", 0)) as silent:  # keeps the tool waiting
        add_region("north", host=f"127.0.0.1:{silent.getsockname()[1]}", password=WRONG_PASSWORD)
        held = server.api(token, "syncs", RELEASE | {"dst_region": "north"})[1]["id"]
        places = {"processes": processes_while_running(server, held)}
        server.api(token, f"runs/{held}/cancel", {})
        finished(TaskRun(pk=held))
    good = server.api(token, "syncs", RELEASE)[1]["id"]
    assert finished(TaskRun(pk=good)).status == "succeeded"

    credential = Credential.objects.get(name="west")
    data = {"name": "west", "host": west.host, "username": "ops", "password": WRONG_PASSWORD}
    assert client.post(f"/admin/syncs/credential/{credential.pk}/change/", data).url
    bad = server.api(token, "syncs", RELEASE | {"dst_version": "other"})[1]["id"]
    assert finished(TaskRun(pk=bad)).status == "failed"

    exports = [start(client.user, log, format) for log in LOG_TYPES for format in FORMATS]
    places |= {export.title: unpacked(content_of(finished(export))) for export in exports}
    places |= pages(client)
    for run in (good, bad):
        for path in (f"runs/{run}", f"runs/{run}/output", f"runs/{run}/images"):
            places[path] = str(server.api(token, path)[1]).encode()
    places["the server's log"] = server.log.read_bytes()
    places["files"] = files({settings.DATA_DIR, database_folder()})

    assert b"shop/1.4/api" in places[f"/runs/{bad}/log/raw/"]  # so we did look where it counts
    assert b"shop/1.4/api" in places["files"]
    assert b"Change credential" in places["/audit/"]
    secrets = spellings(east.password, WRONG_PASSWORD, TYPED_AS_NAME, token)
    assert [name for name, content in places.items() if any(s in content for s in secrets)] == []
