"""The in-memory registry of `crane registry serve`, on a loopback port."""

import re
from contextlib import ExitStack, closing

from tests.support.client import RegistryClient
from tests.support.programs import require, running
from tests.support.waiting import wait_for


class CraneRegistry(RegistryClient):
    """A context manager. It asks for no password, and pages tag lists with no Link header."""

    tls, auth = False, None
    settings = {"plain_http": True}

    def __init__(self, folder):
        self._log = folder / "crane.log"

    def __enter__(self):
        command = [require("crane"), "registry", "serve", "--address", "127.0.0.1:0"]
        with ExitStack() as stack:
            with self._log.open("w") as log:
                stack.enter_context(running(command, stdout=log, stderr=log))
            port = int(wait_for(lambda: re.search(r"port (\d+)\n", self._log.read_text()))[1])
            self.host = f"127.0.0.1:{port}"
            stack.enter_context(closing(self.connect(port, None, lambda repositories: {})))
            self._running = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._running.close()
