"""Tries each way to start a sync from outside a grant, and against each rule of a region."""

from types import SimpleNamespace

import pytest
from django.db import transaction

from portal.jobs.models import Batch
from syncs.models import Grant, Registry, SyncPlan, SyncRun
from syncs.models.request import Mode
from syncs.releases.checks import start_check
from syncs.runs.follow_ups import undo
from syncs.runs.submit import submit
from tests.access import rights
from tests.access.ways import NOT_SYNCS, RESTORES, WAYS
from tests.site.setup import COMMAND, add_plan, make_user, start_plan, sync_release, work, worked
from tests.syncs.pushes.reporting import set_secrets
from tests.syncs.shipping import build, ship, tag, verify
from tests.syncs.teaming import Person, add_team, protect, refusals


@pytest.fixture
def things(east, west):
    """A site on which every way would move a tag in west."""
    ship(east, "first")
    shipped = ship(east, "second")
    build(east, "recorded", "shop/1.3/api")
    sync_release(source_version="1.3")
    build(west, "by hand", "shop/1.3/api")
    verify()
    build(east, "third")
    staged = sync_release(dst_region="east", dst_version="staged")
    set_secrets()
    plan = add_plan(overwrite=False, schedule="0 0 * * *", team=add_team(members=["ann"]))
    failure = worked(start_plan(plan))
    SyncPlan.objects.update(overwrite=True, on_push=True)
    plan.refresh_from_db()
    [preview] = submit([plan.request(mode=Mode.PREVIEW)], COMMAND, Batch())
    check = start_check(Registry.objects.get(host=east.host), "shop/1.4", COMMAND)
    undo_preview = undo(shipped, COMMAND, Mode.PREVIEW)
    work()
    failure.request["options"] = {}  # as if it had failed for a cause that has passed
    failure.save(update_fields=["request"])
    drifted = tag("shop/1.3/api:v1")
    west.forget_requests()
    return SimpleNamespace(
        plan=plan,
        shipped=shipped.pk,
        staged=staged.pk,
        failure=failure.pk,
        preview=preview.pk,
        batch=preview.batch_id,
        check=check.pk,
        undo_preview=undo_preview.pk,
        drift={"id": drifted.pk, "found_digest": drifted.found_digest},
    )


def walk(name, things, outcome, but=()):
    """What `outcome` makes of each way's new syncs. Each way's records are then undone."""
    person, before, found = Person(name), list(SyncRun.objects.values_list("pk", flat=True)), {}
    for way in sorted(WAYS.keys() - set(but)):
        with transaction.atomic():
            WAYS[way](person, things)
            found[way] = outcome(SyncRun.objects.exclude(pk__in=before))
            transaction.set_rollback(True)
    return found


def unlike(expected, found):
    return {way: outcome for way, outcome in found.items() if outcome != expected}


def after_work(runs):
    work("sync")
    run = runs.get()
    return run.is_held, set(run.images.exclude(cause=None).values_list("cause", flat=True))


def test_the_table_knows_every_way():
    lines = rights.PAGES | rights.ACTIONS
    starts = {line for line, who in lines.items() if who in (rights.OPERATORS, rights.STARTERS)}
    edits = {line for line in starts if line.startswith("GET") or "/plans" in line}
    others = {line for line in starts if any(part in line for part in NOT_SYNCS)}
    assert starts - edits - others - WAYS.keys() == set()


def test_a_member_may_use_each_way_within_the_grant_and_none_outside(things):
    """The command is run on the host, by nobody in particular."""

    def queued(runs):
        return runs.filter(status="waiting").count(), len(refusals())

    assert unlike((1, 0), walk("ann", things, queued, but=["command"])) == {}
    for near_miss in ({"destination_path": "sho"}, {"destination_path": "shop/1.4/api/below"}):
        Grant.objects.update(**near_miss)
        assert unlike((0, 1), walk("ann", things, queued, but=["command"])) == {}
    Grant.objects.update(destination_path="shop", source_path="shop-prod")
    put_back = [way for way in WAYS if way in RESTORES or "undo" in way]  # they read no source
    assert unlike((0, 1), walk("ann", things, queued, but=["command", *put_back])) == {}


def test_each_rule_binds_an_administrator_on_each_way(things, west, cosign):
    make_user("Administrator", "root")
    protect(source_only=True)
    refused = walk("root", things, lambda runs: (runs.filter(status="waiting").count(), refusals()))
    assert [way for way, (queued, why) in refused.items() if queued or not why] == []

    protect(source_only=False, approval=True)
    assert unlike((True, set()), walk("root", things, after_work)) == {}

    protect(approval=False, signed_by=cosign.public_key.read_text())
    assert unlike((False, {"unsigned"}), walk("root", things, after_work)) == {}

    protect(signed_by="", immutable_tags=True)
    assert unlike((False, {"immutable"}), walk("root", things, after_work, but=RESTORES)) == {}
    assert west.writes() == []
    restored = walk("root", things, after_work, but=WAYS.keys() - RESTORES)
    assert unlike((False, set()), restored) == {}
    assert west.digest("shop/1.3/api", "v1") == tag("shop/1.3/api:v1").digest
