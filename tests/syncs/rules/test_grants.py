import pytest
from django.contrib.auth.models import User

from portal.audit.models import AuditEntry
from syncs.models import Grant, Region, Registry, SyncPlan, SyncRun
from syncs.models.notices import Notice, NoticeTarget
from syncs.plans.schedules import fire_due
from tests.site.forms import send, url_of
from tests.site.setup import RELEASE, add_plan, add_region, make_user, start_plan, work, worked
from tests.syncs.shipping import API, build, ship, tag, verify
from tests.syncs.teaming import Person, add_team, protect, refusals


@pytest.fixture
def ann(db):
    """Comes after the regions."""
    add_team(members=["ann"])
    return Person("ann")


def test_a_member_with_no_role_previews_ships_and_undoes(east, west, ann):
    ship(east, "good")
    good, _ = west.digest(API, "v1"), build(east, "bad")
    preview = ann.api("syncs", RELEASE | {"dry_run": True}).json()["id"]
    work()
    assert "Sync these 3 images" in ann.get(f"/runs/{preview}/").text
    run = ann.api(f"runs/{preview}/confirm").json()["id"]
    work()
    assert (ann.read(f"runs/{run}")["status"], ann.read(f"runs/{run}")["token"]) == (
        "succeeded",
        "laptop",
    )
    assert AuditEntry.objects.get(subject=f"Run {run}").token == "laptop"
    ann.api(f"runs/{run}/undo")
    work()
    assert west.digest(API, "v1") == good


@pytest.mark.parametrize(
    ("change", "missing"),
    [
        ({"dst_product": "shop-prod"}, "from east/shop/1.4 to west/shop-prod/1.4"),
        (
            {"source_product": "shop2", "dst_product": "shop"},
            "from east/shop2/1.4 to west/shop/1.4",
        ),
        ({"dst_region": ["west", "south"]}, "from east/shop/1.4 to south/shop/1.4"),
        ({"source_region": "west", "dst_region": "east"}, "from west/shop/1.4 to east/shop/1.4"),
        ({"source_product": "pay", "dst_product": "shop"}, "from east/pay/1.4 to west/shop/1.4"),
    ],
)
def test_a_refusal_names_the_missing_grant_and_is_recorded(regions, ann, change, missing):
    add_region("south")
    add_team("pay", ["ann"], "east/pay", ["south/pay"])  # two grants do not make a third
    reply = ann.api("syncs", RELEASE | change)
    assert (reply.status_code, reply.json()) == (403, {"detail": f"ann has no grant {missing}."})
    assert (refusals(), SyncRun.objects.count()) == ([f"ann has no grant {missing}."], 0)


def test_a_grant_follows_a_renamed_region_and_covers_all_its_registries(regions, ann):
    west = Region.named("west")
    Region.objects.filter(pk=west.pk).update(name="pacific")
    Registry.objects.create(region=west, host="second.test", is_default=True)
    add_region("west", host="other.test")
    assert ann.api("syncs", RELEASE).status_code == 403
    assert ann.api("syncs", RELEASE | {"dst_region": "pacific"}).status_code == 202


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda: Grant.objects.all().delete(), "ann has no grant"),
        (lambda: User.objects.update(is_active=False), "no longer active"),
        (lambda: protect(source_only=True), "source only"),
    ],
)
def test_a_waiting_run_is_checked_again(regions, ann, change, why):
    run = SyncRun.objects.get(pk=ann.api("syncs", RELEASE).json()["id"])
    change()
    assert (worked(run).status, why in run.message, refusals()) == ("failed", True, [run.message])


def test_a_schedule_has_its_teams_grants_as_they_are_when_it_fires(regions, ann):
    plan = add_plan(schedule="0 0 * * *", team=ann.user.teams.get())
    NoticeTarget.objects.create(name="chat", when="failure")
    fire_due(plan.next_due)
    Grant.objects.all().delete()
    work("sync")
    fire_due(SyncPlan.objects.get().next_due)
    refused = "Refused: Team shop has no grant from east/shop/1.4 to west/shop/1.4."
    assert list(SyncRun.objects.values_list("status", "message")) == [("failed", refused)] * 2
    assert (refusals(), Notice.objects.count()) == ([refused] * 2, 2)


def test_a_member_cancels_only_within_the_grants(regions, ann):
    ours, theirs = start_plan(add_plan()), start_plan(add_plan("pay", path="pay"))
    assert 'id="cancel"' not in ann.get(theirs.get_absolute_url()).text
    assert [ann.api(f"runs/{run.pk}/cancel").status_code for run in (ours, theirs)] == [200, 403]


def test_forms_offer_only_what_is_granted(regions, ann):
    add_region("south")
    form = ann.get("/sync/").context["form"]
    assert [name for name, _ in form.fields["source_region"].widget.choices] == ["east"]
    assert [name for name, _ in form.fields["dst_region"].widget.choices] == ["west"]
    assert "south" not in ann.get("/admin/syncs/syncplan/add/").text


@pytest.mark.parametrize("who", ["ann", "operator"])
def test_the_release_page_leaves_out_what_may_not_be_written(east, west, ann, who):
    make_user("Operator")
    add_region("south")
    protect("south", source_only=who == "operator")
    person, page = (
        Person(who),
        "/releases/?source_region=east&source_product=shop&source_version=1.4",
    )
    person.post(page)
    work()
    shown = person.get(page)
    assert shown.context["asked"].destination_regions == ["west"]
    assert "Sync what is behind" in shown.text


def test_a_member_edits_only_the_teams_plans_and_only_within_its_grants(regions, ann):
    pay = add_team("pay", [], "east/pay", ["west/pay"])
    ours, theirs = add_plan(team=ann.user.teams.get()), add_plan("pay", path="pay", team=pay)
    assert [each["name"] for each in ann.read("plans")["results"]] == ["nightly"]
    assert ann.api(f"plans/{theirs.pk}", {"team": "shop"}, "patch").status_code == 404
    assert ann.get(url_of(theirs)).status_code == 302
    for team in (None, "pay"):
        assert ann.api(f"plans/{ours.pk}", {"team": team}, "patch").status_code == 403
    for team in ("", pay.pk):
        assert "team" in send(ann, url_of(ours), team=team).context["adminform"].form.errors
    assert "Team shop has no grant from east/pay" in send(ann, url_of(ours), source_path="pay").text
    assert send(ann, url_of(ours), source_path="shop/1.5").status_code == 302
    new = {"name": "new", "source": "east/shop", "destinations": ["west"]}
    assert ann.api("plans", new | {"destinations": ["west/pay"]}).status_code == 422
    assert ann.api("plans", new).json()["team"] == "shop"


def test_an_auditor_in_a_team_reads_every_plan_and_edits_the_teams(regions, ann):
    ann.user.groups.set(make_user("Auditor").groups.all())
    other = add_plan()
    assert ann.get(url_of(other)).status_code == 200
    assert ann.post(url_of(other), {}).status_code == 403
    assert ann.post(url_of(other, "delete"), {"post": "yes"}).status_code == 403
    assert "test_connection" not in ann.get("/admin/syncs/registry/").text


def test_a_member_resolves_drift_within_the_grants(east, west, ann):
    ship(east, "good")
    build(west, "by hand")
    add_team("pay", ["bob"], "east/pay", ["west/pay"])
    bob = Person("bob")
    assert bob.api("regions/east/verify").status_code == 403
    verify()
    seen = {"tags": [{"id": tag().pk, "found_digest": tag().found_digest}], "reason": "A hotfix"}
    assert [len(each.get("/inventory/resolve/").context["tags"]) for each in (ann, bob)] == [1, 0]
    assert [each.api("tags/accept", seen).status_code for each in (bob, ann)] == [403, 204]
