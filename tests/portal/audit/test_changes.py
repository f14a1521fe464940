import json

import pytest
from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.core.management import CommandError, call_command

from portal.audit.models import AuditEntry
from portal.encryption import encrypt
from portal.history.admin import HistoryAdmin
from syncs.models import Credential, Region
from syncs.models.notices import NoticeTarget
from tests.site.forms import send, url_of
from tests.site.setup import RELEASE, act, add_plan, add_region, make_user
from tests.syncs.history.records import listed


@pytest.fixture
def apply(tmp_path):
    def run(password, *options, host="east.test"):
        registry = {"host": host, "username": "ops", "password": password}
        file = tmp_path / "setup.json"
        file.write_text(json.dumps({"regions": [{"name": "east", "registries": [registry]}]}))
        call_command("apply", file, *options)

    return run


def test_all_that_the_admin_can_change_is_audited():
    editable = {
        model._meta.label
        for model, model_admin in admin.site._registry.items()
        if not isinstance(model_admin, HistoryAdmin)
    }
    assert editable <= settings.AUDITED_MODELS.keys()
    assert "audit" not in {apps.get_model(label)._meta.app_label for label in editable}


def test_an_edit_names_the_person_the_address_and_the_values(regions, signed_in, news):
    client, east = signed_in("Administrator"), regions[0].region
    news()
    for _ in range(2):  # the second changes nothing
        client.post(f"/admin/syncs/region/{east.pk}/change/", {"name": "orient"})
    [entry] = news()
    assert (entry.actor, entry.address, entry.via) == ("administrator", "127.0.0.1", "page")
    assert (entry.action, entry.kind, entry.subject) == ("change", "region", "orient")
    assert entry.details == {"name": {"from": "east", "to": "orient"}}
    client.user.delete()
    page = signed_in("Auditor").get("/audit/?actor=Administrator&kind=region&subject=Orient")
    assert listed(page) == [entry.pk]
    assert "east → orient" in page.text


def test_a_bulk_delete_records_each_thing_and_what_went_with_it(regions, signed_in, news):
    plans, client = [add_plan("one"), add_plan("two")], signed_in("Operator")
    news()
    act(client, "delete_selected", *plans, post="yes")
    entries = news()
    assert {(entry.actor, entry.action) for entry in entries} == {("operator", "delete")}
    assert sorted((e.subject, e.details["destinations"]) for e in entries) == [
        (name, ["west.test/shop/1.4"]) for name in ("one", "two")
    ]


def test_a_plan_s_entry_holds_exactly_what_changed(regions, api, news):
    call, plan = api("Operator"), add_plan(tags="a, b")
    add_region("south")
    news()
    body = {"source": "east/shop/2", "destinations": ["south"], "tags": ["a", "b"]}
    for _ in range(2):
        call.client.patch(f"/api/v1/plans/{plan.pk}", body, "application/json")
    [entry] = news()
    assert (entry.kind, entry.subject) == ("sync plan", "nightly")
    assert entry.details == {
        "source path": {"from": "shop/1.4", "to": "shop/2"},
        "destinations added": ["south.test/shop/2"],
        "destinations removed": ["west.test/shop/1.4"],
    }


def test_a_new_plan_is_one_entry_and_saving_it_unchanged_none(regions, api, admin_client, news):
    call = api("Operator")
    news()
    body = {"name": "new", "source": "east/shop", "destinations": ["west"], "tags": ["a", "b"]}
    plan = call("plans", body | {"overwrite": False}).json()["id"]
    [entry] = news()
    assert (entry.details["move tags"], entry.details["deep check"]) == (False, False)
    assert entry.details["destinations"] == ["west.test/shop"]
    assert send(admin_client, f"/admin/syncs/syncplan/{plan}/change/").status_code == 302
    assert news() == []


def test_a_change_comes_before_the_run_that_it_starts(regions, admin_client, news):
    plan = add_plan()
    news()
    send(admin_client, url_of(plan), timeout=60, _action="sync_now")
    assert [entry.action for entry in news()] == ["change", "start"]


def test_apply_is_audited_and_a_secret_only_as_changed(apply, news):
    apply("first-s3cret")
    created = news()
    assert [entry.kind for entry in created] == ["region", "credential", "registry"]
    assert created[1].details["secret"] == "set"
    apply("first-s3cret")
    assert news() == []
    apply("second-s3cret")
    [entry] = news()
    assert (entry.actor, entry.via, entry.details) == ("", "command", {"secret": "changed"})
    assert Credential.objects.get().secret[:8] not in str(list(AuditEntry.objects.values()))


def test_what_is_rolled_back_leaves_no_entry(apply, news):
    apply("s3cret", "--dry-run")
    with pytest.raises(CommandError):
        apply("s3cret", host="not a host")
    assert news() == []
    assert not Region.objects.exists()


def test_a_notice_target_s_url_is_a_secret(news):
    target = NoticeTarget.objects.create(name="chat", url=encrypt("https://chat.test/a"))
    for _ in range(2):  # the second time, only the ciphertext is new
        target.url = encrypt("https://chat.test/b")
        target.save()
    target.delete()
    assert [entry.details["URL"] for entry in news()] == ["set", "changed", "set"]


def test_roles_are_audited_from_either_end(news):
    ann, auditor = make_user("Viewer", "ann"), Group.objects.get(name="Auditor")
    news()
    auditor.user_set.add(ann)
    ann.groups.add(auditor)  # she has it already
    ann.groups.clear()
    auditor.permissions.add(permission := Permission.objects.get(codename="start_sync"))
    assert [(entry.kind, entry.subject, entry.details) for entry in news()] == [
        ("user", "ann", {"roles added": ["Auditor"]}),
        ("user", "ann", {"roles removed": ["Auditor", "Viewer"]}),
        ("role", "Auditor", {"permissions added": [str(permission)]}),
    ]


def test_bookkeeping_is_not_a_change(regions, news, client):
    plan, user = add_plan(), make_user("Viewer")
    news()
    plan.next_due = user.date_joined
    plan.save()
    client.force_login(user)
    assert news() == []


def test_a_start_and_a_cancel_through_the_api_name_the_token_s_user(regions, api, news):
    call = api("Operator")
    news()
    run = call("syncs", RELEASE).json()["id"]
    call(f"runs/{run}/cancel", {})
    assert [(e.action, e.actor, e.via, e.address, e.url) for e in news()] == [
        (action, "operator", "API", "127.0.0.1", f"/runs/{run}/") for action in ("start", "cancel")
    ]
