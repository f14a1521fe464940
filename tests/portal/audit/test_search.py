"""Finding what happened to a record: by searching the trail, and by its History button."""

from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.admin.models import LogEntry

from portal.audit.models import AuditEntry, Subject
from syncs.config.apply import apply
from tests.site.forms import send, url_of
from tests.site.setup import add_plan, add_region, start_plan
from tests.support.certificates import Certificates
from tests.syncs.history.records import listed


def found(client, text):
    return listed(client.get("/audit/", {"subject": text}))


def history(client, record):
    return [str(entry) for entry in client.get(url_of(record, "history")).context["rows"]]


@pytest.mark.parametrize("text", ["nightly", "IGHT", "Über", "west.test", "south.te"])
def test_a_change_of_destination_is_found_by_any_name(regions, admin_client, news, text):
    plan, south = add_plan(), add_region("south")
    add_plan("other", source="west", to=["east"])
    news()
    send(admin_client, url_of(plan), **{"destinations-0-registry": south.pk})
    [entry] = news()
    send(admin_client, url_of(plan), name="über")
    assert entry.subject == "nightly"
    assert entry.pk in found(admin_client, text)
    assert entry.pk not in found(admin_client, "other") + found(admin_client, "%")


def test_a_run_is_found_by_its_number(regions, admin_client):
    run = start_plan(add_plan())
    entry = AuditEntry.objects.get(action="start")
    assert found(admin_client, f"Run {run.pk}") == found(admin_client, f"#{run.pk}") == [entry.pk]


def test_history_is_the_audit_trail(admin_client, signed_in, tmp_path):
    registry = add_region("east", password="old", ca_bundle=Certificates(tmp_path).ca_pem)
    before = history(admin_client, registry)
    leaver = signed_in("Administrator", "leaver")
    assert send(leaver, url_of(registry)).status_code == 302  # with the CA's line ends changed
    send(leaver, url_of(registry), password="new")
    leaver.user.delete()
    entry = {"host": "east.test", "connections": "4"}
    apply({"regions": [{"name": "east", "registries": [entry]}]}, tmp_path)
    news = ["change registry east · east.test", "change credential east"]
    assert history(admin_client, registry) == news + before
    assert "leaver" in admin_client.get(url_of(registry, "history")).text
    assert not LogEntry.objects.exists()


def test_an_operator_sees_no_more_than_the_record_s_own_changes(admin_client, signed_in):
    registry, operator = add_region("east", password="old"), signed_in("Operator")
    send(admin_client, url_of(registry), password="new", connections=4)
    assert {entry.split()[1] for entry in history(operator, registry)} == {"registry"}
    assert "127.0.0.1" not in operator.get(url_of(registry, "history")).text


def test_a_new_record_does_not_inherit_the_history_of_its_name(regions, admin_client):
    add_plan().delete()
    assert history(admin_client, add_plan(to=())) == ["create sync plan nightly"]


def test_an_upgrade_ties_old_entries_to_their_records(regions, admin_client):
    plan = add_plan("new")
    AuditEntry.objects.all().delete()
    Subject.objects.all().delete()
    for action, kind, subject, details in [
        ("delete", "sync plan", "old", {}),  # another one of that name
        ("create", "sync plan", "old", {"name": "old"}),
        ("create", "destination", "west.test/shop", {"plan": "old"}),
        ("change", "sync plan", "new", {"name": {"from": "old", "to": "new"}}),
        ("change", "registry", "east · east.test", {}),
    ]:
        AuditEntry.objects.create(action=action, kind=kind, subject=subject, details=details)
    import_module("portal.audit.migrations.0003_link_entries").link(apps, None)
    assert [len(history(admin_client, each)) for each in (plan, *regions)] == [3, 1, 0]
    assert [len(found(admin_client, text)) for text in ("ne", "old")] == [3, 4]
