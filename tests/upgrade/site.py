"""A site seen from outside: its command, pages, API and database. It suits any version."""

import re
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from html import unescape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
import requests

from tests.site.server import Server, environment
from tests.support.waiting import wait_for

PATIENCE = 180  # seconds; longer than a notice's first three waits


class Site:
    """One data directory and database, and one user's cookies and token, across versions."""

    def __init__(self, folder, database_url):
        self.folder, self._database_url = folder, database_url
        # With no PYTHONPATH and a folder of its own, a command imports only what it has installed.
        self._variables = {"TRANSSHIP_DATA_DIR": folder / "data", "PYTHONPATH": ""}
        if database_url:
            self._variables["DATABASE_URL"] = database_url
        self._http = requests.Session()
        self._http.trust_env = False
        self._http.headers["Connection"] = "close"  # the server hangs up on idle connections
        self.token = self.server = None

    def command(self, transship, *arguments):
        options = {"env": environment(self._variables), "cwd": self.folder, "text": True}
        return subprocess.check_output([*transship, *arguments], **options).strip()

    @contextmanager
    def serving(self, transship, log_name):
        """Runs `transship serve`, and ends it as a power cut would."""
        log = self.folder / log_name
        self.server = Server(log, ["serve"], self._variables, transship, self.folder)
        try:
            yield self.server.started()
        finally:
            self.server.kill()
            print(log.read_text())

    def sql(self, statement):
        if self._database_url:
            connection = psycopg.connect(self._database_url, options="-c timezone=UTC")
        else:
            connection = sqlite3.connect(self.folder / "data/transship.sqlite3", timeout=60)
        with closing(connection), connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def request(self, method, path, expect=200, **options):
        url = self.server.url + path
        reply = self._http.request(method, url, allow_redirects=False, timeout=60, **options)
        assert reply.status_code == expect, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply

    def page(self, path):
        return self.request("GET", path).text

    def post(self, path, **fields):
        """Posts a form, and returns the path that it redirects to."""
        fields["csrfmiddlewaretoken"] = self._http.cookies["csrftoken"]
        return self.request("POST", path, 302, data=fields).headers["Location"]

    def start(self, path, **fields):
        """Posts a form that leads to a run's page, and returns the run's id."""
        location = self.post(path, **fields)
        found = re.match(r"/(?:runs|exports)/(\d+)/", location)
        assert found, f"{path} led to {location}"
        return int(found[1])

    def api(self, path, body=None):
        """GETs, or POSTs a body that must be accepted."""
        return self.api_reply(path, body).json()

    def api_reply(self, path, body=None):
        method, expect = ("GET", 200) if body is None else ("POST", 202)
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.request(method, f"/api/v1/{path}", expect, json=body, headers=headers)

    def finished(self, run_id, status="succeeded", kind="runs"):
        """Waits for a sync or an export to end in this status, and returns it."""
        wait_for(lambda: self.api(f"{kind}/{run_id}")["finished_at"], PATIENCE)
        run = self.api(f"{kind}/{run_id}")
        assert run["status"] == status, run
        return run

    def record(self, run_id):
        """All that the API says about a sync."""
        return {
            "run": self.api(f"runs/{run_id}"),
            "images": self.api(f"runs/{run_id}/images")["results"],
            "output": self.api(f"runs/{run_id}/output")["lines"],
        }

    def fire_schedule(self):
        """Makes the scheduled plan due now, and returns the id of the run that this starts."""

        def scheduled():
            return {run["id"] for run in self.api("runs?trigger=schedule")["results"]}

        before = scheduled()
        past = f"{datetime.now(UTC) - timedelta(seconds=1):%Y-%m-%d %H:%M:%S.%f}"
        self.sql(f"UPDATE syncs_syncplan SET next_due = '{past}' WHERE next_due IS NOT NULL")
        self.sql(f"UPDATE django_q_schedule SET next_run = '{past}'")
        [run_id] = wait_for(lambda: scheduled() - before, PATIENCE)
        return run_id


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


class Receiver(ThreadingHTTPServer):
    """A webhook that answers with `status`, and keeps the headers and body of each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status, self.refused, self.accepted = 503, [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        kept = self.server.accepted if status == 200 else self.server.refused
        kept.append((dict(self.headers), body))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *arguments):
        pass
