"""Who may export what, and who gets the file."""

import pytest
from django.contrib.auth.models import Group
from django.core.files.storage import default_storage

from exports.logs import LOG_TYPES
from exports.models import Export
from portal.audit.models import AuditEntry
from tests.exports.making import content_of, made, start

FOR_ALL = ["runs", "images", "inventory", "output"]
MAY_READ = {
    "Viewer": FOR_ALL,
    "Operator": FOR_ALL,
    "Auditor": list(LOG_TYPES),
    "Administrator": list(LOG_TYPES),
}


@pytest.mark.parametrize("role", MAY_READ)
def test_a_role_is_offered_and_given_only_its_logs(role, signed_in, api):
    client, call = signed_in(role), api(role, "robot")
    page = client.get("/exports/").text
    for name in LOG_TYPES:
        allowed, body = name in MAY_READ[role], {"log_type": name, "format": "csv"}
        assert (f'value="{name}"' in page) == allowed
        assert client.post("/exports/", body).status_code == (302 if allowed else 403)
        assert call("exports", body).status_code == (202 if allowed else 403)
    assert Export.objects.count() == 2 * len(MAY_READ[role])


@pytest.mark.parametrize("role", ["Viewer", "Operator", "Auditor"])
def test_an_export_is_closed_to_others(role, signed_in, api):
    export = start(signed_in("Viewer", "owner").user)
    client, call = signed_in(role), api(role, "robot")
    replies = [
        *(client.get(f"/exports/{export.pk}/{more}") for more in ("", "download/")),
        *(client.post(f"/{place}/{export.pk}/cancel/") for place in ("exports", "runs")),
        *(client.get(url) for url in (f"/runs/{export.pk}/", "/exports/all/")),
        *(call(f"exports/{export.pk}{more}") for more in ("", "/download")),
        call(f"exports/{export.pk}/cancel", {}),
        call("exports?everyone=true"),
    ]
    assert {reply.status_code for reply in replies} == {403}
    assert export.get_absolute_url() not in client.get("/exports/").text
    assert call("exports").json()["results"] == []


def test_the_owner_and_an_administrator_download_and_each_time_is_audited(
    transactional_db, signed_in
):
    owner, administrator = signed_in("Viewer"), signed_in("Administrator")
    export = made(owner.user)
    url = f"/exports/{export.pk}/download/"
    for client in (owner, owner, administrator):
        reply = client.get(url)
        assert reply.getvalue() == content_of(export)
        assert reply["Content-Disposition"] == f'attachment; filename="{export.file_name}"'
        assert "no-store" in reply["Cache-Control"]
    entries = AuditEntry.objects.filter(url=export.get_absolute_url()).order_by("pk")
    assert list(entries.values_list("action", "actor")) == [
        ("export", "viewer"),
        *[("download", "viewer")] * 2,
        ("download", "administrator"),
    ]
    assert url in administrator.get("/exports/all/").text
    assert url in owner.get(f"/runs/{export.pk}/").text


def test_an_owner_who_lost_the_role_loses_the_file(transactional_db, signed_in):
    client = signed_in("Auditor")
    export = made(client.user, "audit")
    client.user.groups.set([Group.objects.get(name="Viewer")])
    assert client.get(f"/exports/{export.pk}/download/").status_code == 403


def test_a_new_user_of_the_same_name_is_not_the_owner(signed_in):
    first = signed_in("Viewer").user
    export = start(first)
    first.delete()
    assert signed_in("Viewer").get(export.get_absolute_url()).status_code == 403


def test_a_file_that_the_storage_lost_is_said_to_be_missing(transactional_db, signed_in):
    client = signed_in("Viewer")
    export = made(client.user)
    default_storage.delete(export.stored_names[-1])
    reply = client.get(f"/exports/{export.pk}/download/")
    assert (reply.status_code, "storage" in reply.text) == (410, True)
