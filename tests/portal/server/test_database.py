"""A database that does not fit the code, is frozen, or is behind a pooler."""

import json
import os
import socket
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

import pytest
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from portal.jobs.models import TaskRun
from portal.jobs.runner import execute
from portal.server.startup import prepare_database
from tests.portal.jobs.scripts import submit_script
from tests.site.server import Server, transship
from tests.site.setup import hand_out
from tests.support.programs import require, running
from tests.support.waiting import free_port, wait_for


@contextmanager
def missing(table, column):
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE {table} RENAME COLUMN {column} TO gone")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"ALTER TABLE {table} RENAME COLUMN gone TO {column}")


@pytest.mark.parametrize(
    ("table", "column"), [("jobs_outputline", "level"), ("jobs_taskrun", "title")]
)
def test_a_missing_column_is_named_and_not_waited_for(transactional_db, client, table, column):
    run, job = submit_script(), hand_out()
    with missing(table, column):
        execute(*job)
        health = client.get("/healthz")
        with pytest.raises(CommandError, match=f"does not match.*{column}"):
            prepare_database()
    run.refresh_from_db()
    assert run.status == "failed"
    assert column in run.message
    assert not TaskRun.objects.queued("sync")
    assert (health.status_code, health.json()["database"]) == (503, "mismatched")


def test_a_database_from_a_newer_version_is_refused(transactional_db):
    prepare_database()
    MigrationRecorder(connection).record_applied("syncs", "9999_future")
    try:
        with pytest.raises(CommandError, match=r"newer version.*syncs\.9999_future"):
            prepare_database()
    finally:
        MigrationRecorder(connection).record_unapplied("syncs", "9999_future")


def health(server):
    try:
        reply = urllib.request.urlopen(f"{server.url}/healthz", timeout=60)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return json.load(reply)


def test_health_answers_while_postgresql_is_frozen(own_postgres, tmp_path):
    site = {"DATABASE_URL": own_postgres.new_database(), "TRANSSHIP_DATA_DIR": tmp_path}
    with Server(tmp_path / "log", ["web"], site | {"TRANSSHIP_WEB_WORKERS": 1}) as server:
        for _ in range(20):  # so that its threads have open connections
            assert health(server)["database"] == "ok"
        with own_postgres.frozen():
            assert health(server) == {"status": "down", "database": "unreachable"}
        assert health(server)["database"] == "ok"


@pytest.fixture
def pgbouncer(own_postgres, tmp_path):
    """The URL of a new database behind PgBouncer, in its default session mode."""
    url, port = own_postgres.new_database(), free_port()
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={own_postgres.port} user=postgres\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
    )

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    user = ["--user=postgres"] if os.geteuid() == 0 else []  # it refuses to run as root
    with running(
        [require("pgbouncer"), *user, tmp_path / "pgbouncer.ini"], stderr=subprocess.DEVNULL
    ):
        wait_for(listens)
        yield url.replace(f":{own_postgres.port}/", f":{port}/")


def test_the_portal_works_through_pgbouncer_with_its_session_settings(pgbouncer, tmp_path):
    site = {"DATABASE_URL": pgbouncer, "TRANSSHIP_DATA_DIR": tmp_path}
    with Server(tmp_path / "log", ["serve"], site) as server:
        wait_for(lambda: health(server)["status"] == "ok")
    show = (
        "print(connection.cursor().execute('SHOW idle_in_transaction_session_timeout').fetchone())"
    )
    shown = transship("shell", "-c", f"from django.db import connection; {show}", **site)
    assert "('20s',)" in shown.stdout
