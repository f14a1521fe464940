"""The tool as the portal runs it."""

import subprocess
import sys

import pytest

from tests.support.images import image
from tests.support.waiting import wait_for
from tests.tool.running import child, job_for, rule, run


@pytest.fixture
def job(east, west, ns):
    east.push(ns, "v1", image((ns, "new")))
    return job_for([east, west], rule(f"{east.host}/{ns}", f"{west.host}/{ns}"))


def test_nothing_is_written_or_moved_before_the_portal_has_stored_it(job, east, west, ns):
    old = west.push(ns, "v1", image((ns, "old")))
    with child(job) as tool:
        first = tool.read_until("checkpoint")
        assert [e["event"] for e in tool.events[-3:]] == [
            "chosen",
            "selected",
            "checkpoint",
        ]
        assert west.requests("POST") == []
        tool.tell({"stored": first["n"]})

        second = tool.read_until("checkpoint")
        assert tool.events[-2]["previous"] == west.digest(ns, "v1") == old.digest
        tool.tell({"stored": second["n"]})

        tool.read_until("finished")
        assert tool.status() == 0
    assert tool.events[0]["text"].startswith("transship-sync")
    assert (tool.image["outcome"], tool.image["previous"]) == ("copied", old.digest)
    west.assert_whole(ns, "v1", east.digest(ns, "v1"))


def test_a_new_tag_is_on_record_before_it_is_made_and_its_blobs_do_not_wait(job, west, ns):
    with child(job) as tool:
        assert tool.read_until("moving")["previous"] == ""
        checkpoint = tool.read_until("checkpoint")
        wait_for(lambda: len(west.uploads()) == 2)
        assert west.tags(ns) == []
        tool.tell({"stored": checkpoint["n"]})
        assert tool.read_until("finished")["copied"] == 1


def test_it_ends_when_the_worker_is_gone(job, west, ns):
    with child(job) as tool:
        tool.read_until("checkpoint")
        tool.process.stdin.close()
        assert tool.status() != 0
    assert west.tags(ns) == []


def test_it_ends_when_the_lease_is_not_renewed(job):
    with child(job | {"lease": 0.3}) as tool:
        assert tool.status() == 75


def test_a_bad_job_is_refused_with_its_cause():
    with child({"rules": [rule("example.test/Shop", "example.test/shop")]}) as tool:
        assert "'Shop' is not a legal repository name" in tool.read_until("finished")["error"]
        assert tool.status() == 1


def pinned(east, west, ns, digest, **more):
    ends = {"source": f"{east.host}/{ns}:v1", "destination": f"{west.host}/{ns}:v1"}
    return job_for([east, west], images=[{**ends, "source_digest": digest, **more}])


def test_a_pinned_image_is_sent_whatever_its_tag_says_now(east, west, ns):
    chosen = east.push(ns, "v1", image((ns, 1)))
    east.push(ns, "v1", image((ns, 2)))
    assert run(pinned(east, west, ns, chosen.digest)).image["source_digest"] == chosen.digest
    west.assert_whole(ns, "v1", chosen.digest)


def test_without_overwrite_a_different_tag_is_a_conflict_showing_both_digests(east, west, ns):
    ours, theirs = east.push(ns, "v1", image((ns, 1))), west.push(ns, "v1", image((ns, 2)))
    result = run(pinned(east, west, ns, ours.digest) | {"overwrite": False})
    assert ours.digest in result.error
    assert theirs.digest in result.error
    assert west.digest(ns, "v1") == theirs.digest
    assert west.uploads() == []


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("tool.engine.process, tool.cli.jobs, tool.cli.output", "asyncio pycurl"),
        (
            "tool.engine.child, tool.engine.runner, tool.protocol.checkpoints",
            "yaml rich regex semantic_version",
        ),
    ],
)
def test_heavy_modules_are_loaded_only_when_used(modules, unwanted):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(unwanted.split()) & set(loaded)
