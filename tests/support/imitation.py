"""A proxy with a vendor's habits, in front of a real registry that stores everything."""

import http.client
import json
import threading
from contextlib import closing

from tests.support.registry import PASSWORD, USERNAME
from tests.support.tokens import basic_authorization
from tests.tool.faulty import ROUTE, Call, Reply, Server, document, error

BASIC = basic_authorization(USERNAME, PASSWORD)
HOP_HEADERS = {"authorization", "connection", "content-length", "transfer-encoding"}


class Imitation:
    """A habit is a function from the imitation and a call to a Reply, or to None to pass it on.

    With a `token_path` it wants bearer tokens, and otherwise the password. The test's own calls
    (see RegistryClient) go straight to `backend`.
    """

    tls, auth, ca_pem = False, "basic", ""
    username, password = USERNAME, PASSWORD
    settings = {"username": USERNAME, "password": PASSWORD, "plain_http": True}

    def __init__(self, backend, habits, token_path="", service=""):
        self.backend, self.habits = backend, list(habits)
        self.token_path, self.service = token_path, service
        self.log, self.seen, self.tokens = [], [], []
        self.created = set()  # repositories that exist though they hold nothing
        self.active = self.most_active = 0
        self.lock = threading.RLock()

    def __enter__(self):
        self._server = Server(("127.0.0.1", 0), Call)
        self._server.registry = self
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        self.host = f"127.0.0.1:{self._server.server_address[1]}"
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def __getattr__(self, name):
        return getattr(self.backend, name)

    def requests(self, method=None, containing=""):
        return [r for r in self.log if method in (None, r.method) and containing in r.path]

    def writes(self):
        return [request for request in self.log if request.method not in ("GET", "HEAD")]

    def repositories(self, namespace=""):
        names = json.loads(self.backend.send("GET", "/v2/_catalog?n=1000", None, {}).body)
        return [name for name in names["repositories"] if name.startswith(namespace)]

    def exists(self, name):
        path = f"/v2/{name}/tags/list"
        return name in self.created or self.backend.send("GET", path, None, {}).status == 200

    def answer(self, call):
        match = ROUTE.fullmatch(call.route)
        call.name, call.kind, call.reference = match.groups() if match else ("", "", "")
        call.authorization = call.headers.get("Authorization", "")
        call.scopes = call.query.get("scope", []) if call.route == self.token_path else None
        for habit in (*self.habits, Imitation._sign_in):
            if reply := habit(self, call):
                return reply
        return self.forward(call)

    def forward(self, call, path=None):
        headers = {k: v for k, v in call.headers.items() if k.lower() not in HOP_HEADERS}
        with closing(http.client.HTTPConnection(self.backend.host, timeout=60)) as connection:
            connection.request(call.command, path or call.path, call.body(), headers)
            response = connection.getresponse()
            body = response.read()
        kept = {k: v for k, v in response.getheaders() if k.lower() not in HOP_HEADERS}
        if call.command == "HEAD":
            kept["Content-Length"] = response.getheader("Content-Length", "0")
        return Reply(response.status, body, kept)

    def is_allowed(self, call):
        if not self.token_path:
            return call.authorization == BASIC
        number = call.authorization.removeprefix("Bearer ")
        if not number.isdecimal():
            return False
        needs = [(name, "pull") for name in call.query.get("from", [])]
        if call.name:
            needs.append((call.name, "pull" if call.command in ("GET", "HEAD") else "push"))
        return self.tokens[int(number)].issuperset(needs)

    def challenge(self):
        realm = f'Bearer realm="http://{self.host}{self.token_path}",service="{self.service}"'
        offer = realm if self.token_path else f'Basic realm="{self.service}"'
        return error(401, "UNAUTHORIZED", "authentication required", WWW_Authenticate=offer)

    def grant(self, scopes):
        parts = (scope.split(":") for scope in scopes)
        with self.lock:
            self.tokens.append({(name, a) for _, name, asked in parts for a in asked.split(",")})
            return document({"token": str(len(self.tokens) - 1), "expires_in": 300})

    def _sign_in(self, call):
        if call.scopes is None:
            return None if self.is_allowed(call) else self.challenge()
        if not call.authorization:
            return self.grant(scope.replace(",push", "") for scope in call.scopes)
        return self.grant(call.scopes) if call.authorization == BASIC else self.challenge()
