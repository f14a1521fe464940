"""SIGTERM ends the tool whatever it is waiting for, and leaves no new tag."""

import os
import signal
from dataclasses import replace

import pytest

from tests.support.images import image, layer
from tests.support.waiting import wait_for
from tests.tool.faulty import error
from tests.tool.running import child, job_for, rule

APP = image("app", [layer("slow", 8_000_000)])
LAYER = APP.blobs[1].digest


@pytest.mark.parametrize(
    ("side", "step", "fault"),
    [
        ("source", f"GET .*/blobs/{LAYER}", lambda call: replace(call.usual(), pause=0.1)),
        ("target", f"PUT .*digest={LAYER}", lambda call: call.hang()),
        ("source", "tags/list", lambda call: call.hang()),
        ("target", "POST", error(429, Retry_After="280")),
    ],
    ids=["slow download", "stalled upload", "listing", "back-off"],
)
def test_it_stops(request, source, target, side, step, fault):
    """Each of these would last for minutes, so ending at all shows that the wait was cut short."""
    source.push("app", "v1", APP)
    registry, reached = request.getfixturevalue(side), []
    registry.fault(step, reached.append)
    registry.fault(step, fault)
    mirror = rule(f"{source.host}/app", f"{target.host}/app")
    with child(job_for([source, target], mirror, idle_timeout=600)) as tool:
        if step != "tags/list":
            tool.tell({"stored": tool.read_until("checkpoint")["n"]})
        wait_for(lambda: reached)
        tool.process.terminate()
        assert tool.status() == -signal.SIGTERM
        assert '"finished"' not in tool.process.stdout.read()
    assert target.tags("app") == []


def test_it_ends_though_a_dns_lookup_never_does(tmp_path, monkeypatch):
    # For a name without dots glibc reads this file before it asks any server, and hangs on a FIFO.
    os.mkfifo(tmp_path / "aliases")
    monkeypatch.setenv("HOSTALIASES", str(tmp_path / "aliases"))
    with child(
        {"action": "inspect", "registries": {"nowhere:5000": {}}, "idle_timeout": 0.2}
    ) as tool:
        assert tool.status() == 1
        assert "connecting timed out" in tool.read_until("inspected")["text"]
