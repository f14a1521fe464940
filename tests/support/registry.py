"""A real docker-registry on a loopback port."""

import json
import re
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tests.support import tokens
from tests.support.certificates import Certificates
from tests.support.client import USER_AGENT, RegistryClient
from tests.support.programs import require, running
from tests.support.waiting import wait_for

USERNAME = "ops"
PASSWORD = "plum-Kettle-4417"
PASSWORD_BCRYPT = "$2b$04$u8yaggcMWcx9LFcHZ0pa8.yxYBxPHbns.UbLQO.gchLynu6L9tCuO"

ACCESS_LOG_LINE = re.compile(r'"([A-Z]+) (\S+) HTTP/[\d.]+" (\d+) \d+ ".*" "(.*)"\n')
STARTED_OR_FAILED = re.compile(r"listening on [\d.]+:(\d+)\D|level=fatal|panic|configuration error")


class Request(NamedTuple):
    method: str
    path: str  # with its query, unquoted
    status: int

    @property
    def is_upload(self):
        return self.method == "PUT" and "/blobs/uploads/" in self.path and self.status == 201

    @property
    def is_mount(self):
        return self.method == "POST" and "mount=" in self.path and self.status == 201


class DockerRegistry(RegistryClient):
    """A context manager that serves from `folder`, with `auth` None, "basic" or "token".

    `token_lifetime` is in seconds, and `public` lets anyone have a token to pull. The catalog
    gives at most `catalog_page` names at once, and refuses a larger `n`. With a `relay`, `host`
    and the token service are behind it. Entered again, it has the same host and contents.
    `webhook` is a URL and its secret, to which it reports what happens.

    Its own methods (see RegistryClient) go round the relay and are left out of every count.
    """

    def __init__(
        self,
        folder,
        tls=False,
        auth=None,
        *,
        token_lifetime=300,
        public=False,
        catalog_page=1000,
        read_only=False,
        mutual_tls=False,
        relay=None,
        webhook=None,
    ):
        assert auth in (None, "basic", "token"), auth
        self.folder, self.tls, self.auth = Path(folder), tls, auth
        self.username, self.password = (USERNAME, PASSWORD) if auth else ("", "")
        self.certificates = Certificates(self.folder / "certificates")
        self.ca_pem = self.certificates.ca_pem if tls else ""
        self.ca_file = self.certificates.ca_file
        self.catalog_page, self.read_only, self.relay = catalog_page, read_only, relay
        self.webhook = webhook
        self.mutual_tls = mutual_tls
        self.tokens = None
        self._token_options = {"tls": tls, "lifetime": token_lifetime, "public": public}
        self._scheme = "https" if tls else "http"
        self._access_log = self.folder / "access.log"
        self._port = 0

    def __enter__(self):
        with ExitStack() as stack:
            if self.auth == "token":
                self.tokens = stack.enter_context(
                    tokens.TokenService(
                        self.certificates, USERNAME, PASSWORD, **self._token_options
                    )
                )
            self._port = self._serve(stack)
            self.host = self._public_host(self._port)
            self.url = f"{self._scheme}://{self.host}"
            context = self.certificates.client_context() if self.tls else None
            stack.enter_context(closing(self.connect(self._port, context, self._authorization)))
            self.forget_requests()
            self._running = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self._running.close()

    @property
    def settings(self):
        """Its entry in the "registries" of a job."""
        account = {"username": self.username, "password": self.password} if self.auth else {}
        account |= self.certificates.client_settings if self.mutual_tls else {}
        return account | ({"ca_bundle": self.ca_pem} if self.tls else {"plain_http": True})

    @property
    def sign_ins(self):
        """How many tokens were asked for, whether granted or refused."""
        return len(self.tokens.sign_ins) if self.tokens else 0

    def requests(self, method=None, containing=""):
        """What it has answered, oldest first: all, or by method and a part of the path."""
        lines = ACCESS_LOG_LINE.findall(self._access_log.read_text())
        served = [
            Request(verb, unquote(path), int(status))
            for verb, path, status, agent in lines
            if agent != USER_AGENT
        ]
        return [
            each for each in served if method in (None, each.method) and containing in each.path
        ]

    def uploads(self):
        """The digest of each blob that was sent to it, once for each time."""
        sent = (request.path for request in self.requests() if request.is_upload)
        return [re.search(r"[?&]digest=([^&]+)", path)[1] for path in sent]

    def forget_requests(self):
        """Count requests, uploads and sign-ins from now on."""
        self._access_log.write_text("")
        if self.tokens:
            self.tokens.sign_ins.clear()

    def _serve(self, stack):
        """Start the server and return the port that it took."""
        config, log = self.folder / "config.json", self.folder / "registry.log"
        config.write_text(json.dumps(self._config()))
        command = [require("docker-registry"), "serve", config]
        with self._access_log.open("a") as stdout, log.open("w") as stderr:
            stack.enter_context(running(command, stdout=stdout, stderr=stderr))
        port = wait_for(lambda: STARTED_OR_FAILED.search(log.read_text()))[1]
        assert port, f"docker-registry did not start:\n{log.read_text()}"
        return int(port)

    def _config(self):
        http = {"addr": f"127.0.0.1:{self._port}", "secret": "signs upload state"}
        if self.tls:
            http["tls"] = {
                "certificate": str(self.certificates.certificate_file),
                "key": str(self.certificates.key_file),
                **({"clientcas": [str(self.ca_file)]} if self.mutual_tls else {}),
            }
        return {
            "version": "0.1",
            "log": {"level": "info"},
            "http": http,
            "storage": {
                "filesystem": {"rootdirectory": str(self.folder / "storage")},
                "delete": {"enabled": True},
                "maintenance": {
                    "uploadpurging": {"enabled": False},
                    "readonly": {"enabled": self.read_only},
                },
            },
            "catalog": {"maxentries": self.catalog_page},
            "validation": {"disabled": True},  # or it refuses the URLs of foreign layers
            **({"auth": self._auth_config()} if self.auth else {}),
            "notifications": {"endpoints": [self._endpoint(*self.webhook)] if self.webhook else []},
        }

    def _endpoint(self, url, secret):
        """As a registry's page in the portal advises."""
        return {
            "name": "transship",
            "url": url,
            "headers": {"Authorization": [f"Bearer {secret}"]},
            "timeout": "10s",
            "ignoredmediatypes": ["application/octet-stream"],
            "ignore": {"actions": ["pull"]},
        }

    def _auth_config(self):
        if self.auth == "basic":
            htpasswd = self.folder / "htpasswd"
            htpasswd.write_text(f"{USERNAME}:{PASSWORD_BCRYPT}\n")
            return {"htpasswd": {"realm": tokens.SERVICE, "path": str(htpasswd)}}
        return {
            "token": {
                "realm": f"{self._scheme}://{self._public_host(self.tokens.port)}/token",
                "service": tokens.SERVICE,
                "issuer": tokens.ISSUER,
                "rootcertbundle": str(self.certificates.certificate_file),
            }
        }

    def _public_host(self, port):
        return f"127.0.0.1:{self.relay.forward(port) if self.relay else port}"

    def _authorization(self, repositories):
        if self.auth == "token":
            scopes = [f"repository:{name}:*" for name in repositories]
            return {"Authorization": f"Bearer {self.tokens.issue(scopes, lifetime=300)}"}
        if self.auth == "basic":
            return {"Authorization": tokens.basic_authorization(USERNAME, PASSWORD)}
        return {}
