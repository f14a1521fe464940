"""The web server: gunicorn, on a socket that outlives its restarts."""

import gc
import os
import signal
import socket
from collections.abc import Callable
from typing import Any

from django.core.wsgi import get_wsgi_application
from gunicorn.app.base import BaseApplication


def listen(bind: str) -> socket.socket:
    """Opens HOST:PORT. Raises ValueError or OSError."""
    host, _, port = bind.strip().rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise ValueError("write it as HOST:PORT, such as 127.0.0.1:8000")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host.strip("[]"), int(port)), family=family, backlog=2048)
    # gunicorn sets this too, but a connection made before it is up would wait 40 ms a reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, workers: int) -> None:
        self._options = {
            "bind": f"fd://{listener.fileno()}",
            "workers": workers,
            "worker_class": "gthread",
            "threads": 8,
            "preload_app": True,
            "graceful_timeout": 2,
            "control_socket_disable": True,
            "loglevel": "warning",
            "proc_name": "transship",
            # Linux may share a busy host's CPU by session. Each worker is to have a share.
            "post_fork": lambda arbiter, worker: os.setsid(),
            "when_ready": lambda arbiter: signal.pthread_sigmask(signal.SIG_SETMASK, []),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[..., Any]:
        """Runs once, before the workers are forked."""
        application = get_wsgi_application()
        gc.freeze()  # or each full collection stalls a page to look through all of Django
        return application
