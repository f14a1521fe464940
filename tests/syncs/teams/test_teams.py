import json

import pytest
from django.contrib.auth.models import User
from django.test import Client

from portal.audit.models import AuditEntry
from syncs.config.apply import apply
from syncs.models import Region, SyncPlan, Team
from tests.exports.making import export
from tests.site.forms import send, url_of
from tests.site.setup import RELEASE, add_region, make_user
from tests.syncs.teaming import Person, add_team
from tool.errors import ConfigError

KEY = """-----BEGIN PUBLIC KEY-----
MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE=
-----END PUBLIC KEY-----
"""
TEAM = {
    "name": "shop",
    "members": ["ci-shop", "Ann"],
    "grants": [{"from": "East/Shop/", "to": ["west/shop", "west/copy"]}],
    "approves": ["west"],
}
SETUP = {
    "service_accounts": [{"name": "ci-shop"}],
    "teams": [TEAM],
    "regions": [
        {"name": "east", "source_only": True},
        {"name": "west", "approval": True, "immutable_tags": True, "signed_by": ["cosign.pub"]},
    ],
    "plans": [{"name": "shop", "team": "shop", "source": "east/shop", "destinations": ["west"]}],
}


@pytest.fixture
def actions(regions, tmp_path):
    User.objects.create(username="ann")
    (tmp_path / "cosign.pub").write_text(KEY.replace("\n", "\r\n"))
    (tmp_path / "notes.txt").write_text("hello")
    return lambda document: {k: v.action for k, v in apply(document, tmp_path).items()}


def test_apply_sets_it_all_up_once_and_audits_changes(actions):
    assert set(actions(SETUP).values()) == {"create", "update"}
    entries = AuditEntry.objects.count()
    assert (set(actions(SETUP).values()), AuditEntry.objects.count()) == ({"keep"}, entries)
    assert (Region.named("west").signed_by, SyncPlan.objects.get().team.name) == (KEY, "shop")
    smaller = {"name": "shop", "grants": [{"from": "east/shop", "to": "west/shop"}]}
    assert actions({"teams": [smaller]}) == {"team shop": "update"}
    assert AuditEntry.objects.last().details == {"grants removed": ["from east/shop to west/copy"]}
    assert Team.objects.get().members.count() == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"teams": [TEAM | {"grants": [{"from": "mars/a", "to": "west"}]}]},
            "no region named 'mars'",
        ),
        ({"teams": [TEAM | {"grants": [{"from": "east/shop"}]}]}, "needs `from` and `to`"),
        (
            {"teams": [TEAM | {"grants": [{"from": "east/a/../b", "to": "west"}]}]},
            "team shop: grants",
        ),
        ({"teams": [TEAM | {"members": ["nobody"]}]}, "named 'nobody'"),
        ({"teams": [TEAM | {"grants": []}]}, "plan shop: destinations: Team shop has no grant"),
        ({"teams": []}, "no team named 'shop'"),
        ({"service_accounts": [{"name": "ANN"}]}, "A person has that name"),
        ({"service_accounts": [{"name": "a b"}]}, "valid username"),
        (
            {"regions": [{"name": "west", "signed_by": "notes.txt"}]},
            "notes.txt: This is not a public",
        ),
        ({"regions": [{"name": "west", "source_only": True}]}, "west is source only"),
    ],
)
def test_a_mistake_is_named_and_lets_nobody_in(actions, change, message):
    with pytest.raises(ConfigError, match=message):
        actions(SETUP | change)
    assert (Team.objects.count(), User.objects.count()) == (0, 1)


def test_the_admin_makes_a_service_account_its_team_and_its_token(regions, signed_in):
    admin = signed_in("Administrator")
    send(admin, "/admin/auth/user/add/", username="ci", is_service_account=True)
    account = User.objects.get(username="ci")
    grant = {
        "grants-0-source_region": regions[0].region_id,
        "grants-0-source_path": "Shop",
        "grants-0-destination_region": regions[1].region_id,
    }
    send(admin, "/admin/syncs/team/add/", name="shop", members=[account.pk], approves=[], **grant)
    token = admin.post("/tokens/", {"name": "deploy", "user": account.pk}).context["new_token"]
    pipeline = Client(headers={"Authorization": f"Bearer {token}"})
    run = pipeline.post("/api/v1/syncs", RELEASE, content_type="application/json").json()
    assert (run["actor"], run["token"]) == ("ci", "deploy")
    assert "user" not in signed_in("Operator").get("/tokens/").context["form"].fields
    assert "not a public key" in send(admin, url_of(regions[1].region), signed_by="hello").text


def test_a_service_account_cannot_sign_in_even_with_a_password(actions, client):
    actions(SETUP)
    account = User.objects.get(username="ci-shop")
    account.set_password("tram-Otter-9921")
    account.save()
    reply = client.post("/login/", {"username": "ci-shop", "password": "tram-Otter-9921"})
    assert "Wrong user name or password" in reply.text


def test_a_team_that_owns_plans_cannot_be_deleted(actions, signed_in):
    """Its plans would otherwise fire with no limit."""
    actions(SETUP)
    signed_in("Administrator").post(url_of(Team.objects.get(), "delete"), {"post": "yes"})
    assert Team.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_an_auditor_reads_and_exports_who_holds_what():
    for name in ("east", "west"):
        add_region(name)
    auditor = make_user("Auditor")
    add_team(members=["ann"], approves=["west"])
    add_team("release", ["ann", "auditor"], to=(), approves=["west"])
    Person("ann")
    users, [grant], [token] = (
        [json.loads(line) for line in export(auditor, log, "jsonl").splitlines()]
        for log in ("users", "grants", "tokens")
    )
    held = {
        u["username"]: (u["roles"], sorted(u["teams"].split(", ")), u["approves"]) for u in users
    }
    assert held == {
        "auditor": ("Auditor", ["release"], "west"),
        "ann": (None, ["release", "shop"], "west"),
    }
    assert (grant["members"], grant["destination_path"], token["name"]) == ("ann", "shop", "laptop")
    for table, text in (("users", "Auditor"), ("grants", "shop"), ("tokens", "laptop")):
        assert text in Person("auditor").get(f"/access/?of={table}").text
