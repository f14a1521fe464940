from datetime import timedelta

import pytest
from django.utils import timezone

from portal.audit.models import AuditEntry
from syncs.approvals.decisions import expire_due
from syncs.config.apply import apply
from syncs.models import Approval, Grant, Notice, NoticeTarget, Region, SyncPlan, SyncRun
from syncs.notices.messages import for_people, for_programs
from syncs.plans.schedules import fire_due
from tests.site.setup import RELEASE, add_plan, add_region, make_user, sync_release, work, worked
from tests.syncs.shipping import API, build, result, ship
from tests.syncs.teaming import Person, add_team, protect


@pytest.fixture
def ann(east, west):
    protect(approval=True)
    add_team(members=["ann"])
    return Person("ann")


@pytest.fixture
def rita(ann):
    add_team("release", ["rita"], to=(), approves=["west"])
    return Person("rita")


def ask(person, path="syncs", body=RELEASE):
    reply = person.api(path, body)
    assert reply.status_code == 202, reply.text
    run = SyncRun.objects.get(pk=reply.json()["id"])
    work("sync")
    run.refresh_from_db()
    return run


def approved(run, person):
    assert person.api(f"runs/{run.pk}/approve").status_code == 200
    return worked(run)


def test_it_waits_and_then_copies_the_digests_that_were_shown(east, west, ann, rita):
    run = ask(ann, body=RELEASE | {"reason": " CHG-7 "})
    shown = rita.read(f"runs/{run.pk}")
    assert (shown["status"], shown["reason"]) == ("waiting", "CHG-7")
    assert [(each["region"], each["state"]) for each in shown["approvals"]] == [("west", "pending")]
    assert (west.writes(), SyncRun.objects.get(pk=run.pk).bytes_sent) == ([], 0)
    page = rita.get(run.get_absolute_url()).text
    assert all(text in page for text in ("ann asks", "CHG-7", "3 new", "Approve for west"))
    assert f'id="review-{run.pk}"' in rita.get("/").text
    assert f'id="review-{run.pk}"' not in ann.get("/").text
    build(east, "swapped in meanwhile")
    assert approved(run, rita).message == "3 copied, 0 unchanged, 0 failed."
    assert west.digest(API, "v1") == east.release[API].digest
    assert {row.approver for row in run.images.all()} == {"rita"}
    assert rita.api(f"runs/{run.pk}/approve").status_code == 200  # a second click
    assert AuditEntry.objects.get(action="approve").actor == "rita"


def test_it_holds_no_path_and_replaces_nothing_that_was_not_shown(east, west, ann, rita):
    old = ask(ann)
    newer = build(east, "newer")
    assert approved(ask(ann), rita).status == "succeeded"
    assert result(approved(old, rita)).cause == "conflict"
    assert west.digest(API, "v1") == newer.digest


def test_who_may_approve(ann, rita):
    apply({"service_accounts": [{"name": "ci", "roles": ["administrator"]}]}, None)
    add_region("south")
    add_team("south", ["sam"], to=(), approves=["south"])
    for role, name in (("Administrator", "root"), ("Administrator", "root2"), ("Operator", "olga")):
        make_user(role, name)
    run = ask(Person("root"))
    for name in ("root", "ci", "olga", "ann", "sam"):
        person = Person(name)
        codes = {person.api(f"runs/{run.pk}/{verb}").status_code for verb in ("approve", "reject")}
        assert codes == {403}, name
    assert worked(run).is_held
    assert approved(run, Person("root2")).status == "succeeded"


def test_each_protected_region_needs_its_own(start_registry, west, ann, rita):
    add_region("south", start_registry())
    protect("south", approval=True)
    add_team("south", ["sam"], to=(), approves=["south"])
    run = sync_release(dst_region="west south")
    assert (approved(run, rita).is_held, west.writes()) == (True, [])
    assert approved(run, Person("sam")).copied == 6
    assert set(run.images.values_list("destination_region", "approver")) == {
        ("west", "rita"),
        ("south", "sam"),
    }


def test_a_run_that_changes_nothing_needs_none(ann, rita):
    approved(ask(ann), rita)
    again = ask(ann)
    assert (again.status, again.unchanged) == ("succeeded", 3)
    assert (again.approvals.count(), again.previewed.count()) == (0, 0)


def test_what_failed_in_the_review_is_never_sent_on_that_approval(east, west, ann, rita, cosign):
    protect(signed_by=cosign.public_key.read_text())
    cosign.sign(east, API, east.release[API].digest, "bundle")
    run = ask(ann)
    assert "signed by key" in rita.get(run.get_absolute_url()).text
    protect(signed_by="")
    assert (approved(run, rita).copied, run.failed, west.tags("shop/1.4/web")) == (1, 2, [])
    assert ask(ann, f"runs/{run.pk}/retry", {}).is_held


@pytest.mark.parametrize("state", ["rejected", "expired", "withdrawn"])
def test_a_request_that_has_ended_cannot_be_approved(west, ann, rita, state):
    run = ask(ann)
    if state == "rejected":
        rita.api(f"runs/{run.pk}/reject", {"reason": "A freeze"})
    elif state == "withdrawn":
        ann.api(f"runs/{run.pk}/cancel")
    else:
        expire_due()
        assert worked(run).is_held
        Approval.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
        assert rita.api(f"runs/{run.pk}/approve").status_code == 422
        expire_due()
    assert rita.api(f"runs/{run.pk}/approve").status_code == 422
    assert (worked(run).status, run.approvals.get().state) == ("cancelled", state)
    assert (run.skipped, west.writes()) == (3, [])


def test_an_approval_does_not_outlast_the_grant(west, ann, rita):
    run = ask(ann)
    Grant.objects.all().delete()
    assert ("no grant" in approved(run, rita).message, west.writes()) == (True, [])


def test_a_rule_that_comes_while_a_run_is_queued_binds_it(west, ann):
    protect(approval=False)
    run = SyncRun.objects.get(pk=ann.api("syncs", RELEASE).json()["id"])
    protect(approval=True)
    assert (worked(run).is_held, west.writes()) == (True, [])


def test_a_schedule_asks_once(ann):
    fire_due(add_plan(schedule="0 0 * * *").next_due)
    work()
    fire_due(SyncPlan.objects.get().next_due)
    assert list(SyncRun.objects.order_by("pk").values_list("status", flat=True)) == [
        "waiting",
        "cancelled",
    ]


def test_the_requester_can_add_a_reason_once(ann, rita):
    run = ask(ann)
    for person, reason in ((rita, "Not mine"), (ann, "CHG-8"), (ann, "Something else")):
        person.post(f"/runs/{run.pk}/reason/", {"reason": reason})
    assert ann.read(f"runs/{run.pk}")["reason"] == "CHG-8"


def test_only_an_undo_or_restore_skips_it_and_that_is_announced(east, west, ann):
    protect(approval=False)
    good, bad = ship(east, "good"), ship(east, "bad")
    protect(approval=True)
    NoticeTarget.objects.create(name="quiet", when="failure", approvals=False)
    build(east, "next")
    assert ann.api(f"runs/{ask(ann).pk}/skip-approval", {"reason": "Hurry"}).status_code == 403
    undo = ask(ann, f"runs/{bad.pk}/undo", {})
    assert ann.api(f"runs/{undo.pk}/skip-approval", {"reason": " "}).status_code == 422
    assert ann.api(f"runs/{undo.pk}/skip-approval", {"reason": "INC-9"}).status_code == 200
    work("sync")
    assert west.digest(API, "v1") == good.build.digest
    assert AuditEntry.objects.get(action="skip approval").details["reason"] == "INC-9"
    assert "ann: INC-9" in for_people(Notice.objects.get(), "")["body"]
    assert '"type": "approval.skipped"' in for_programs(Notice.objects.get(), "")


def test_a_notice_goes_to_the_targets_of_its_teams_and_regions(ann, rita):
    pay = add_team("pay", [], "east/pay", ["west/pay"])
    limits = {
        "everybody": ([], []),
        "shop": (ann.user.teams.all(), []),
        "approvers": (rita.user.teams.all(), []),
        "west": ([], [Region.named("west")]),
        "pay": ([pay], []),
        "shop in east": (ann.user.teams.all(), [Region.named("east")]),
    }
    for name, (teams, regions) in limits.items():
        target = NoticeTarget.objects.create(name=name)
        target.teams.set(teams)
        target.regions.set(regions)
    ask(ann)
    assert {each.target_name for each in Notice.objects.all()} == set(list(limits)[:4])
    assert for_people(Notice.objects.first(), "")["title"].startswith("Approval needed for west")
