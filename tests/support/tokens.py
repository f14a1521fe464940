"""A bearer-token service whose tokens docker-registry accepts."""

import base64
import hashlib
import json
import math
import socketserver
import sys
import textwrap
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

SERVICE = "test-registry"
ISSUER = "test-tokens"
LEEWAY = 60  # docker-registry accepts a token for this many seconds after its expiry


def basic_authorization(username, password):
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class TokenService(socketserver.ThreadingTCPServer):
    """Grants its one user every scope asked for. Others may pull if it is `public`.

    `sign_ins` holds the scopes of each request, granted or refused. `lifetime` and `password`
    may be changed while it runs.
    """

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, certificates, username, password, *, tls, lifetime, public):
        super().__init__(("127.0.0.1", 0), _SignIn)
        self.port = self.server_address[1]
        self.username, self.password = username, password
        self.lifetime, self.public = lifetime, public
        self.sign_ins = []
        self._key = certificates.key
        self._header = _encode_json({"typ": "JWT", "alg": "ES256", "kid": _key_id(self._key)})
        self._tls = certificates.server_context() if tls else None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        # The handshake happens here, in the connection's thread, so that none waits for another.
        with self._tls.wrap_socket(request, server_side=True) if self._tls else request as stream:
            super().finish_request(stream, client_address)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients may hang up, or distrust us
            super().handle_error(request, client_address)

    def sign_in(self, authorization, scopes):
        """Answer a request for a token with a status and a JSON body."""
        self.sign_ins.append(scopes)
        if authorization is None:
            pulls = [scope.rpartition(":")[0] + ":pull" for scope in scopes]
            scopes = pulls if self.public else []
        elif authorization != basic_authorization(self.username, self.password):
            error = {"code": "UNAUTHORIZED", "message": "incorrect username or password"}
            return 401, {"errors": [error]}
        return 200, {"token": self.issue(scopes, self.lifetime), "expires_in": self.lifetime}

    def issue(self, scopes, lifetime):
        """Sign a token for scopes such as `repository:shop/api:pull,push`."""
        access = [
            {"type": kind, "name": name, "actions": actions.split(",")}
            for kind, name, actions in (scope.split(":") for scope in scopes)
        ]
        expiry = math.ceil(time.time() + lifetime) - LEEWAY
        claims = {"iss": ISSUER, "aud": SERVICE, "sub": self.username, "exp": expiry}
        payload = f"{self._header}.{_encode_json({**claims, 'access': access})}"
        r, s = decode_dss_signature(self._key.sign(payload.encode(), ec.ECDSA(hashes.SHA256())))
        return f"{payload}.{_encode(r.to_bytes(32) + s.to_bytes(32))}"


class _SignIn(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        scopes = " ".join(parse_qs(urlsplit(self.path).query).get("scope", [])).split()
        status, reply = self.server.sign_in(self.headers["Authorization"], scopes)
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        """Keep requests out of the tests' output."""


def _key_id(key):
    """The fingerprint by which docker-registry looks up a trusted key."""
    public = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    fingerprint = base64.b32encode(hashlib.sha256(public).digest()[:30]).decode()
    return ":".join(textwrap.wrap(fingerprint, 4))


def _encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _encode_json(value):
    return _encode(json.dumps(value).encode())
