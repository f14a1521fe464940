"""A real Gitea on a loopback port: a registry, with package webhooks and an OpenID provider."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.support.client import RegistryClient
from tests.support.programs import require, running
from tests.support.registry import PASSWORD, USERNAME
from tests.support.tokens import basic_authorization
from tests.support.waiting import free_port, wait_for

CONFIG = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
"""


class Gitea(RegistryClient):
    """A context manager. Its user is an administrator, and owns the repositories under `ops/`."""

    tls, auth, ca_pem = False, "token", ""
    username, password = USERNAME, PASSWORD
    settings = {"username": USERNAME, "password": PASSWORD, "plain_http": True}

    def __enter__(self):
        program, port = require("gitea"), free_port()
        with ExitStack() as stack:
            # Not in pytest's folder, which only its owner may enter: Gitea refuses to run as root.
            self.folder = Path(tempfile.mkdtemp(prefix="gitea-"))
            stack.callback(shutil.rmtree, self.folder)
            (self.folder / "app.ini").write_text(CONFIG.format(folder=self.folder, port=port))
            self._account = _unprivileged(self.folder)
            variables = [f"HOME={self.folder}", f"PATH={Path(program).parent}:{os.defpath}"]
            self._command = ["env", *variables, program, "--config", str(self.folder / "app.ini")]
            self.run("migrate")
            self.add_user(USERNAME, "--admin")
            log = stack.enter_context((self.folder / "gitea.log").open("w"))
            command = [*self._command, "web"]
            stack.enter_context(
                running(command, stdout=log, stderr=log, cwd=self.folder, **self._account)
            )
            self.host, self.url = f"127.0.0.1:{port}", f"http://127.0.0.1:{port}"
            stack.enter_context(closing(self.connect(port, None, self._authorization)))
            wait_for(self._answers)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._running.close()

    def run(self, *arguments):
        """Run one of Gitea's commands."""
        command = [*self._command, *arguments]
        result = subprocess.run(
            command, capture_output=True, text=True, env={}, cwd=self.folder, **self._account
        )
        assert result.returncode == 0, result.stdout + result.stderr

    def add_user(self, name, *flags):
        """Add a user whose password is PASSWORD."""
        account = ["--username", name, "--password", PASSWORD, "--email", f"{name}@example.com"]
        self.run("admin", "user", "create", *account, "--must-change-password=false", *flags)

    def api(self, method, path, fields=None):
        """Call /api/v1/ as the administrator, and return the parsed reply."""
        headers = {"Content-Type": "application/json", **self._authorization(())}
        reply = self.send(method, f"/api/v1/{path}", fields and json.dumps(fields), headers)
        assert reply.status < 300, reply.body
        return json.loads(reply.body or "null")

    def _answers(self):
        with suppress(OSError):
            return self.api("GET", "version")
        self._connection.close()
        return None

    def _authorization(self, repositories):
        return {"Authorization": basic_authorization(USERNAME, PASSWORD)}


def _unprivileged(folder):
    """Options for subprocess that run a program as a user who is not root and owns the folder."""
    if os.getuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
