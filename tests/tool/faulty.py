"""A small in-memory registry, for the faults that a real one can't be made to show."""

import json
import re
import socket
import socketserver
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.client import USER_AGENT, RegistryClient
from tests.support.images import OCI_INDEX, digest_of
from tests.support.registry import PASSWORD, USERNAME, Request
from tests.support.tokens import basic_authorization

ROUTE = re.compile(r"/v2/(.+)/(tags/list|manifests|blobs/uploads|blobs|referrers)/?(.*)")


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    stop_at: int | None = None  # send only this much of the body
    then_hang: bool = False
    pause: float = 0  # after each kilobyte


def error(status, code="UNKNOWN", message="injected", **headers):
    body = json.dumps({"errors": [{"code": code, "message": message}]}).encode()
    return Reply(status, body, {key.replace("_", "-"): value for key, value in headers.items()})


def document(content, **headers):
    return Reply(200, json.dumps(content).encode(), headers)


class FaultyRegistry(RegistryClient):
    """Behaves well until told otherwise. The test's own calls meet no fault and are not counted.

    With a `token_life` it wants bearer tokens, of which it reads `scopes_read` scopes.
    """

    tls, auth = False, None

    def __init__(self, *, referrers=False, mounts=True, page=1000, token_life=0, scopes_read=None):
        self.referrers_api, self.mounts, self.page = referrers, mounts, page
        self.token_life, self.scopes_read = token_life, scopes_read
        self.blobs, self.manifests = defaultdict(dict), defaultdict(dict)
        self.tagged = defaultdict(dict)
        self.sessions, self.tokens, self.faults, self.log = [], [], [], []
        self.seen = []  # every call, on arrival
        self.active = self.most_active = 0
        self.lock = threading.RLock()
        self.stopped = threading.Event()

    def __enter__(self):
        self._server = Server(("127.0.0.1", 0), Call)
        self._server.registry = self
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        self.host = f"127.0.0.1:{self._server.server_address[1]}"
        self._own = self.connect(self._server.server_address[1], None, lambda names: {})
        return self

    def __exit__(self, *exception):
        self.stopped.set()
        self._own.close()
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        account = {"username": USERNAME, "password": PASSWORD} if self.token_life else {}
        return {"plain_http": True, **account}

    def fault(self, pattern, action, times=float("inf")):
        """For calls whose "METHOD path" matches: a Reply, or a function from the call to one.

        A function may return None, and then the call is served as usual.
        """
        self.faults.append([re.compile(pattern), action, times])

    def requests(self, method=None, containing=""):
        return [r for r in self.log if method in (None, r.method) and containing in r.path]

    def uploads(self):
        return [re.search("digest=(.*)", r.path)[1] for r in self.log if r.is_upload]

    def answer(self, call):
        for fault in self.faults:
            pattern, action, _ = fault
            with self.lock:
                if fault[2] <= 0 or not pattern.search(f"{call.command} {unquote(call.path)}"):
                    continue
                fault[2] -= 1
            if reply := action(call) if callable(action) else action:
                return reply
        return self._refusal(call) or self.serve(call)

    def serve(self, call):
        """The answer of a registry with no fault."""
        body = call.body()
        with self.lock:
            if call.route == "/token":
                return self._token(call)
            if call.route == "/v2/_catalog":
                return self._page(call, "repositories", self.manifests)
            if not (match := ROUTE.fullmatch(call.route)):
                return document({}) if call.route == "/v2/" else Reply(404)
            name, kind, rest = match.groups()
            return getattr(self, "_" + kind.replace("/", "_"))(call, name, rest, body)

    def _refusal(self, call):
        if not self.token_life or call.route == "/token":
            return None
        number = call.headers.get("Authorization", "").removeprefix("Bearer ").partition(".")[0]
        expiry, scopes = self.tokens[int(number)] if number.isdigit() else (0, [])
        needs = [(name, "pull") for name in call.query.get("from", [])]
        if match := ROUTE.fullmatch(call.route):
            needs.append((match[1], "pull" if call.command in ("GET", "HEAD") else "push"))
        granted = {(s.split(":")[1], a) for s in scopes for a in s.split(":")[2].split(",")}
        if time.monotonic() < expiry and granted.issuperset(needs):
            return None
        challenge = f'Bearer realm="http://{self.host}/token",service="faulty"'
        return error(401, "UNAUTHORIZED", "sign in", WWW_Authenticate=challenge)

    def _token(self, call):
        if call.headers.get("Authorization") != basic_authorization(USERNAME, PASSWORD):
            return error(401, "UNAUTHORIZED", "wrong password")
        return self.grant(call.query.get("scope", [])[: self.scopes_read])

    def grant(self, scopes):
        """A token that grows with its scopes, as a signed one does. Its life is not told."""
        with self.lock:
            self.tokens.append((time.monotonic() + self.token_life, scopes))
            return document({"access_token": f"{len(self.tokens) - 1}.{'x' * 250 * len(scopes)}"})

    def _page(self, call, key, names):
        rest = sorted(name for name in names if name > call.query.get("last", [""])[0])
        page = rest[: self.page]
        link = {"Link": f'<{call.route}?last={page[-1]}>; rel="next"'} if page != rest else {}
        return document({key: page}, **link)

    def _tags_list(self, call, name, rest, body):
        if name not in self.manifests:
            return error(404, "NAME_UNKNOWN")
        return self._page(call, "tags", self.tagged[name])

    def _manifests(self, call, name, reference, body):
        if call.command == "PUT":
            return self._put_manifest(name, reference, body, call.headers["Content-Type"])
        digest = self.tagged[name].get(reference, reference)
        if digest not in self.manifests.get(name, {}):
            return error(404, "MANIFEST_UNKNOWN")
        raw, kind = self.manifests[name][digest]
        return Reply(200, raw, {"Content-Type": kind, "Docker-Content-Digest": digest})

    def _put_manifest(self, name, reference, body, kind):
        """Checks nothing, so that only the client can keep an image whole."""
        digest, subject = digest_of(body), json.loads(body).get("subject")
        self.manifests[name][digest] = body, kind
        if reference != digest:
            self.tagged[name][reference] = digest
        indexed = {"OCI-Subject": subject["digest"]} if subject and self.referrers_api else {}
        return Reply(201, headers={"Docker-Content-Digest": digest, **indexed})

    def _referrers(self, call, name, subject, body):
        if not self.referrers_api:
            return Reply(404, b"404 page not found")
        entries = [
            {"mediaType": kind, "digest": digest, "size": len(raw)}
            for digest, (raw, kind) in self.manifests.get(name, {}).items()
            if json.loads(raw).get("subject", {}).get("digest") == subject
        ]
        return document({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": entries})

    def _blobs(self, call, name, digest, body):
        if digest not in self.blobs[name]:
            return error(404, "BLOB_UNKNOWN")
        data = self.blobs[name][digest]
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", call.headers.get("Range", ""))):
            return Reply(200, data)
        first, last = int(asked[1]), int(asked[2] or len(data) - 1)
        span = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
        return Reply(206, data[first : last + 1], span)

    def _blobs_uploads(self, call, name, session, body):
        if call.command == "POST":
            digest, other = call.query.get("mount", [""])[0], call.query.get("from", [""])[0]
            if self.mounts and digest in self.blobs[other]:
                self.blobs[name][digest] = self.blobs[other][digest]
                return Reply(201)
            self.sessions.append(b"")
            session = len(self.sessions) - 1
        elif call.query.get("state") != [f"a/{len(self.sessions[int(session)])}"]:
            return error(404, "BLOB_UPLOAD_UNKNOWN")
        data = self.sessions[int(session)] = self.sessions[int(session)] + body
        if call.command == "PUT":
            self.blobs[name][call.query["digest"][0]] = data  # unchecked, like manifests
            return Reply(201)
        location = f"/v2/{name}/blobs/uploads/{session}?state=a%2F{len(data)}"
        return Reply(202, headers={"Location": location})

    def assert_whole(self, repository, tag, digest):
        super().assert_whole(repository, tag, digest)
        assert all(digest_of(data) == name for name, data in self.blobs[repository].items())


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients may hang up
            super().handle_error(request, client_address)


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def body(self, share=1.0, pause=0.0):
        """Reads the body, or a share of it, pausing after every 64 kB."""
        size = int(int(self.headers.get("Content-Length", 0)) * share)
        while (rest := size - len(self._body)) > 0:
            if not (chunk := self.rfile.read(min(rest, 65536) if pause else rest)):
                raise ConnectionResetError
            self._body += chunk
            time.sleep(pause)
        return self._body

    def cut(self):
        self.connection.shutdown(socket.SHUT_RDWR)
        raise ConnectionAbortedError

    def hang(self):
        self.server.registry.stopped.wait()
        raise ConnectionAbortedError

    def usual(self):
        return self.server.registry.serve(self)

    def _handle(self):
        registry, url = self.server.registry, urlsplit(self.path)
        self.route, self.query, self._body = url.path, parse_qs(url.query), b""
        if self.headers["User-Agent"] == USER_AGENT:
            return self._send(registry.serve(self))
        with registry.lock:
            registry.seen.append((self.command, unquote(self.path), self.headers))
            registry.active += 1
            registry.most_active = max(registry.most_active, registry.active)
        try:
            reply = registry.answer(self)
            self.body()
            registry.log.append(Request(self.command, unquote(self.path), reply.status))
        finally:
            with registry.lock:
                registry.active -= 1
        return self._send(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _handle

    def _send(self, reply):
        self.send_response_only(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        body = b"" if self.command == "HEAD" else reply.body[: reply.stop_at]
        step = 1000 if reply.pause else len(body) or 1
        for start in range(0, len(body), step):
            self.wfile.write(body[start : start + step])
            time.sleep(reply.pause)
        if reply.stop_at is not None:
            self.hang() if reply.then_hang else self.cut()

    def log_message(self, *arguments):
        """Keep requests out of the tests' output."""
