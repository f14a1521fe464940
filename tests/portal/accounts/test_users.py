import pytest
from django.contrib.auth.models import Group, User

from portal.accounts.tokens import ApiToken
from portal.audit.models import AuditEntry
from tests.site.forms import send, url_of
from tests.site.setup import act, make_user


def role(name):
    return Group.objects.get(name=name)


def edit(client, user, *roles, is_active=True):
    data = {"username": user.username, "groups": [role(name).pk for name in roles]}
    reply = client.post(f"/admin/auth/user/{user.pk}/change/", data | {"is_active": is_active})
    user.refresh_from_db()
    return reply


@pytest.mark.parametrize(
    ("name", "staff"),
    [("Administrator", True), ("Operator", True), ("Auditor", True), ("Viewer", False)],
)
def test_a_new_user_is_staff_by_role(signed_in, name, staff):
    password = dict.fromkeys(["password1", "password2"], "kelp-Heron-4410")
    data = {"username": "ann", "groups": role(name).pk, **password}
    signed_in("Administrator").post("/admin/auth/user/add/", data)
    ann = User.objects.get(username="ann")
    assert (ann.is_staff, ann.is_superuser) == (staff, False)
    assert ann.check_password("kelp-Heron-4410")


def test_staff_follows_the_role_by_any_route(db):
    ann = make_user("Viewer")
    role("Auditor").user_set.add(ann)
    assert User.objects.get().is_staff
    ann.groups.remove(role("Auditor"))
    assert not ann.is_staff
    ann.groups.add(role("Operator"))
    role("Operator").user_set.clear()
    assert not User.objects.get().is_staff


def test_a_superuser_made_viewer_keeps_no_rights(signed_in):
    root = User.objects.create_superuser("root")
    edit(signed_in("Administrator"), root, "Viewer")
    assert (root.is_superuser, root.is_staff, root.has_perm("auth.view_user")) == (False,) * 3
    entries = AuditEntry.objects.filter(actor="administrator", subject="root").order_by("pk")
    assert [entry.details for entry in entries] == [
        {"superuser status": {"from": True, "to": False}, "roles added": ["Viewer"]}
    ]


def test_administrators_cannot_lock_themselves_out(signed_in):
    client = signed_in("Administrator")
    me = client.user
    assert "lock yourself out" in edit(client, me, "Viewer").text
    assert "lock yourself out" in edit(client, me, "Administrator", is_active=False).text
    assert client.post(f"/admin/auth/user/{me.pk}/delete/", {"post": "yes"}).status_code == 403
    assert act(client, "delete_selected", me, post="yes").status_code == 403
    assert User.objects.get(is_active=True).groups.get().name == "Administrator"


def test_administrators_cannot_disable_their_own_password(admin_client, admin_user):
    other, disable = User.objects.create_user("ann", password="x"), {"usable_password": "false"}
    for user in (admin_user, other):
        admin_client.post(url_of(user, "password"), disable | {"unset-password": "1"})
        user.refresh_from_db()
    assert (admin_user.has_usable_password(), other.has_usable_password()) == (True, False)
    assert "lock yourself out" in admin_client.get("/runs/").text


def test_sessions_and_tokens_stay_dead_when_a_user_is_reactivated(signed_in):
    administrator, ann = signed_in("Administrator"), signed_in("Viewer")
    token = ApiToken.issue(ann.user)
    for active in (False, True):
        edit(administrator, ann.user, "Viewer", is_active=active)
    assert ann.user.is_active
    assert (ann.get("/runs/").status_code, ApiToken.user_of(token)) == (302, None)
    assert administrator.get("/runs/").status_code == 200


def test_names_differ_by_more_than_case(admin_client):
    make_user("Viewer", "olga")
    ann = make_user("Viewer", "ann")
    assert "already exists" in send(admin_client, url_of(ann), username="Olga").text
    assert send(admin_client, url_of(ann), username="Ann").status_code == 302


def test_a_user_s_page_shows_no_part_of_the_hash(signed_in):
    ann = make_user("Viewer")
    ann.set_password("kelp-Heron-4410")
    ann.save()
    page = signed_in("Administrator").get(f"/admin/auth/user/{ann.pk}/change/").text
    _, salt, hashed = ann.password.split("$")
    assert salt[:6] not in page
    assert hashed[:6] not in page
