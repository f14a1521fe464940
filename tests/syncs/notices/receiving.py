"""A loopback receiver of notices, and ways to end a sync that is reported to it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django_q.models import OrmQ
from standardwebhooks import Webhook

from portal.encryption import encrypt
from portal.jobs import queue
from portal.jobs.kinds import Verdict
from portal.jobs.models import Status, TaskRun
from syncs.models.notices import NoticeTarget
from tests.site.setup import start_release, work

SECRET = "whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhlLXRlc3Rz"
TOKEN = "Token-In-The-Path"


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, then with 200. Its replies repeat the URL."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.statuses, self.requests = [], []
        self.address = f"127.0.0.1:{self.server_port}/hooks/{TOKEN}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def verified(self):
        """Each body, once the specification's own library has accepted its signature."""
        return [Webhook(SECRET).verify(body, headers) for headers, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((dict(self.headers), body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200, self.path)
        self.send_header("Location", self.path)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *arguments):
        pass


def add_target(url, name="deploy", **fields):
    secrets = {"url": encrypt(url), "secret": encrypt(SECRET)}
    return NoticeTarget.objects.create(
        name=name, portal_url="http://portal.test", **secrets | fields
    )


def end_sync(status=Status.SUCCEEDED, run=None):
    """A sync that ends as a worker would end it, with no registry."""
    run = run or start_release()
    with queue.locked():
        queue.settle(TaskRun.objects.get(pk=run.pk), Verdict(status, "It ended."))
    run.refresh_from_db()
    return run


def deliver(run):
    """Makes the next attempt at the run's one notice now, whenever it is due."""
    OrmQ.objects.update(lock=None)
    work("short")
    return run.notices.get()
