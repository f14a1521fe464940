"""`transship move_to_postgresql` takes a site that has been used, whole or not at all."""

import json
import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest

from portal.server.keys import new_key
from tests.site.server import Server, transship
from tests.support.images import image
from tests.support.registry import DockerRegistry
from tests.support.waiting import wait_for

SITE = """
regions:
  - name: east
    registries: [{{host: "{0.host}", plain_http: true, username: ops, password: {0.password}}}]
  - {{name: west, registries: [{{host: "oci:west"}}]}}
plans: [{{name: nightly, source: east/shop, destinations: [west]}}]
"""
ODD_ROWS = r"""
from portal.audit.trail import record
details = {"nul": "a\0", "text": "\\u0000", "no": None}
record("odd", "tab\t line\n back\\ nul\0 日本", details=details)
User.objects.create(username="gone", pk=500).delete()
"""


@pytest.fixture(scope="module")
def used_site(tmp_path_factory):
    """Gives the data directory of a site that has run a sync, and a token for it."""
    folder = tmp_path_factory.mktemp("site")
    site = {"TRANSSHIP_DATA_DIR": folder / "data"}
    with DockerRegistry(folder / "east", auth="basic") as east:
        east.push("shop/api", "v1", image("api"))
        (folder / "site.yaml").write_text(SITE.format(east))
        with Server(folder / "log", ["serve"], site) as server:
            succeed("apply", folder / "site.yaml", **site)
            token = succeed("token", "admin", **site).split()[-1]
            run_the_plan(server, token)
        succeed("shell", "-c", ODD_ROWS, **site)
        yield folder / "data", token


@pytest.fixture
def site(used_site, own_postgres, tmp_path):
    shutil.copytree(used_site[0], tmp_path / "data")
    return {"TRANSSHIP_DATA_DIR": tmp_path / "data", "DATABASE_URL": own_postgres.new_database()}


def succeed(*arguments, **variables):
    result = transship(*arguments, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_the_plan(server, token):
    status, started = server.api(token, "plans/1/sync", {})
    assert status == 202, started
    wait_for(lambda: server.api(token, f"runs/{started['id']}")[1]["finished_at"])
    return server.api(token, f"runs/{started['id']}")[1]


def every_row(**site):
    """As Django reads them. A many-to-many field's order is not stored."""
    rows = json.loads(succeed("dumpdata", "--all", **site))
    for row in rows:
        if row["model"] in ("auth.group", "auth.user"):
            row["fields"] = {
                k: sorted(v) if type(v) is list else v for k, v in row["fields"].items()
            }
    return {(row["model"], row["pk"]): row["fields"] for row in rows}


def test_every_row_arrives_and_the_site_goes_on(site, used_site, tmp_path):
    before = every_row(TRANSSHIP_DATA_DIR=site["TRANSSHIP_DATA_DIR"])
    assert "1 had a NUL character" in succeed("move_to_postgresql", **site)

    after = every_row(**site)
    (odd,) = (row for row in before.values() if row.get("action") == "odd")
    odd["details"]["nul"] = "a\ufffd"
    for row in before.values():
        row |= {k: text.replace("\0", "\ufffd") for k, text in row.items() if type(text) is str}
    assert {key: after.pop(key) for key in before} == before
    assert [row["action"] for row in after.values() if "action" in row] == ["move"]

    with Server(tmp_path / "log", ["serve"], site) as server:
        run = run_the_plan(server, used_site[1])  # with the old token and the stored password
    assert (run["id"], run["status"]) == (2, "succeeded")
    with psycopg.connect(site["DATABASE_URL"]) as database:
        assert database.execute("SELECT nextval('auth_user_id_seq')").fetchone() == (501,)

    assert "holds a site" in transship("move_to_postgresql", **site).stderr


def test_a_move_that_fails_leaves_nothing_and_can_be_repeated(site):
    failed = transship("move_to_postgresql", **site, TRANSSHIP_ENCRYPTION_KEY=new_key())
    assert "Nothing was moved. This host's encryption key" in failed.stderr
    succeed("move_to_postgresql", **site)


@pytest.mark.parametrize(
    ("statement", "refusal"),
    [
        ("SELECT * FROM auth_user", "Stop the portal first"),
        ("DELETE FROM django_migrations WHERE app = 'syncs'", "from an older version"),
        ("INSERT INTO django_migrations VALUES (999, 'syncs', 'new', '')", "from a newer version"),
        ("UPDATE auth_user SET username = hex(zeroblob(99))", "a row of auth_user: value too long"),
    ],
)
def test_a_database_that_cannot_be_moved_is_refused_with_the_cause(site, statement, refusal):
    file = site["TRANSSHIP_DATA_DIR"] / "transship.sqlite3"
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute(statement).fetchall()
        if not statement.startswith("SELECT"):
            other.close()
        result = transship("move_to_postgresql", **site)
    assert result.returncode == 1
    assert refusal in result.stderr
