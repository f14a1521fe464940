"""Memory does not follow the size of a layer or the number of destinations."""

import re
from pathlib import Path

from tests.support.images import image, layer
from tests.support.waiting import wait_for
from tests.tool.faulty import Reply
from tests.tool.running import child, job_for, rule


def swallow(call):
    rest = int(call.headers["Content-Length"])
    del call.headers["Content-Length"]
    while rest:
        rest -= len(call.rfile.read(min(rest, 2**20)))
    return Reply(201)


def test_a_large_layer_goes_to_five_destinations_in_little_memory(source, faulty):
    big, targets = layer("memory", 130_000_000), [faulty() for _ in range(5)]
    source.push("app", "v1", image("app", [big]))
    for target in targets:
        target.fault("PUT .*digest=", swallow)
        target.push("app", "v1", image("old"))  # so that the tool waits before it moves the tag
    everywhere = rule(f"{source.host}/app", *(f"{target.host}/app" for target in targets))

    with child(job_for([source, *targets], everywhere)) as tool:
        for _ in targets:
            tool.read_until("moving")
        wait_for(lambda: all(big.digest in target.uploads() for target in targets))
        status = Path(f"/proc/{tool.process.pid}/status").read_text()

    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 120 * 1024
