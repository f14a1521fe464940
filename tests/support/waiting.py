"""Waiting for things to happen, so that no test depends on the machine's speed."""

import socket
import time


def wait_for(condition, timeout=60):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} still gives {value!r} after {timeout} s")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)
    return value


def free_port():
    """A loopback port on which nothing listens now. A server that can should bind port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
