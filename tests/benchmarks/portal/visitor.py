"""Someone signed in, on a connection that stays open as a browser's does."""

import http.client
import json
import time
from urllib.parse import urlencode, urlsplit

from django.test import Client

from portal.accounts.tokens import ApiToken

CSRF_TOKEN = "b" * 32


def credentials_of(user):
    client = Client()
    client.force_login(user)
    return {
        "Cookie": f"sessionid={client.cookies['sessionid'].value}; csrftoken={CSRF_TOKEN}",
        "X-CSRFToken": CSRF_TOKEN,
        "Authorization": f"Bearer {ApiToken.issue(user)}",
    }


class Visitor:
    def __init__(self, server, credentials):
        self._connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=120)
        self._credentials = credentials
        self._last_used = 0
        self.milliseconds = self.location = None  # of the last request

    def get(self, path, htmx=False):
        return self._ask("GET", path, None, {"HX-Request": "true"} if htmx else {})

    def post(self, path, data):
        if path.startswith("/api/"):
            return self._ask("POST", path, json.dumps(data), {"Content-Type": "application/json"})
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._ask("POST", path, urlencode(data, doseq=True), form)

    def _ask(self, method, path, body, headers):
        began = time.monotonic()
        if began - self._last_used > 1.5:  # the server hangs up on an idle connection
            self._connection.close()
        self._connection.request(method, path, body, self._credentials | headers)
        reply = self._connection.getresponse()
        text = reply.read().decode(errors="replace")
        self._last_used = time.monotonic()
        self.milliseconds = (self._last_used - began) * 1000
        self.location = reply.getheader("Location")
        if reply.status >= 400 or (self.location and method == "GET"):
            raise http.client.HTTPException(f"{method} {path}: {reply.status}")
        return text
