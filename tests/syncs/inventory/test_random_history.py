"""A seeded walk through syncs, previews, confirms, retries, undos, cancels, kills and pushes."""

import random
import signal
from contextlib import suppress
from unittest.mock import patch

import pytest
from django.core.exceptions import ValidationError

from portal.jobs import queue
from portal.jobs.child import Child
from portal.jobs.runner import execute
from syncs.models import SyncRun, Tag
from syncs.models.request import Mode
from syncs.runs.follow_ups import confirm, retry_failed, undo
from tests.site.setup import COMMAND, add_plan, hand_out, start_plan, start_preview, work, worked
from tests.syncs.shipping import build, verify

REPOSITORIES = [f"shop/1.4/{name}" for name in ("api", "cart", "web")]
STEPS = 30


class Walk:
    """Keeps its own account of what each choice saw, by reading the registry itself."""

    def __init__(self, seed, east, west):
        self.chance, self.east, self.west = random.Random(seed), east, west
        self.plan, self.previews, self.syncs = add_plan(), [], []
        self.seen = {}  # by run: the digests under each tag that its choice may replace
        self.conflicts = 0

    def held(self):
        return {name: self.west.digest(name, "v1") or "" for name in REPOSITORIES}

    def push(self, registry):
        build(registry, self.chance.random(), self.chance.choice(REPOSITORIES))

    def finish(self, run, seen):
        """Runs it to its end. With `seen`, it is an earlier choice."""
        before = self.held()
        worked(run)
        after = self.held()
        for name in REPOSITORIES:
            if after[name] != before[name]:
                assert seen is None or before[name] in seen[name], f"{run} replaced {name} unseen"
                row = run.images.get(destination__endswith=f"{name}:v1")
                assert (row.outcome, row.previous_digest) == ("copied", before[name])
        self.conflicts += run.images.filter(cause="conflict").count()
        self.syncs.append(run)
        self.seen.setdefault(run.pk, seen or {name: {before[name]} for name in REPOSITORIES})

    def sync(self):
        self.push(self.east)
        self.finish(start_plan(self.plan), None)

    def direct_push(self):
        self.push(self.west)

    def preview(self):
        self.push(self.east)
        self.previews.append(run := worked(start_preview(self.plan)))
        self.seen[run.pk] = {name: {digest} for name, digest in self.held().items()}
        for row in run.previewed.filter(cause="blocked"):  # it did not get to read these
            self.seen[run.pk][repository_of(row)].add(row.expected_digest)

    def follow(self, earlier, start, seen):
        with suppress(ValidationError):
            run = start(earlier, COMMAND)
            if not run.is_finished:
                self.finish(SyncRun.objects.get(pk=run.pk), seen)

    def confirm(self):
        if self.previews:
            preview = self.previews.pop(self.chance.randrange(len(self.previews)))
            self.follow(preview, confirm, self.seen[preview.pk])

    def retry(self):
        if open_runs := [run for run in self.syncs if run.may_be_retried]:
            run = self.chance.choice(open_runs)
            self.follow(run, retry_failed, self.seen[run.pk])

    def undo(self):
        if self.syncs:
            run = self.chance.choice(self.syncs[-3:])
            wrote = {
                repository_of(row): {row.digest} for row in run.images.filter(outcome="copied")
            }
            seen = {name: wrote.get(name, set()) for name in REPOSITORIES}
            self.follow(run, lambda run, caller: undo(run, caller, Mode.SYNC), seen)

    def interrupt(self, then):
        """Kills a fresh sync's tool as it reports a move or a result, and loses that report."""
        self.push(self.east), self.push(self.east)
        recorded = dict(Tag.objects.values_list("path", "digest"))
        seen = {n: {digest, recorded.get(f"{n}:v1", "")} for n, digest in self.held().items()}
        at = self.chance.choice([b'"moving"', b'"copied",'])
        run, read = start_plan(self.plan), Child.read

        def read_until_killed(child, timeout):
            lines = read(child, timeout)
            if not any(at in line for _, line in lines):
                return lines
            child.send_signal(signal.SIGKILL)
            return []

        with patch.object(Child, "read", read_until_killed):
            execute(*hand_out())
        self.seen[run.pk] = seen
        then(run)
        self.finish(run, seen)

    def kill(self):
        self.interrupt(lambda run: self.chance.random() < 0.5 and self.direct_push())

    def cancel(self):
        def cancel_and_settle(run):
            queue.cancel(run.pk, "the test")
            work()
            held = self.held()
            for row in run.images.all():
                is_there = held[repository_of(row)] == row.source_digest
                assert row.outcome != "unsettled"
                if row.previous_digest != row.source_digest and row.digest:  # it set out to write
                    assert is_there == (row.outcome == "copied")

        self.interrupt(cancel_and_settle)

    def verify(self):
        assert verify().status == "succeeded"
        held = self.held()
        for tag in Tag.objects.listed():
            assert tag.found_digest == held[tag.repository]
            assert (tag.state == "in_place") == (tag.digest == held[tag.repository])


def repository_of(row):
    return row.destination.partition("/")[2].rpartition(":")[0]


@pytest.mark.parametrize("seed", [1, 2])
def test_no_earlier_choice_replaces_what_it_did_not_see(east, west, seed):
    walk = Walk(seed, east, west)
    steps = "sync direct_push preview confirm retry undo kill cancel verify".split()  # noqa: SIM905
    walk.sync(), walk.preview()
    for step in walk.chance.sample(steps * 4, STEPS):
        getattr(walk, step)()
    walk.verify()
    assert walk.conflicts, "This walk met no conflict, so it proves little."
