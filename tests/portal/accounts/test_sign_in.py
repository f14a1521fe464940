from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth import authenticate
from django.core import serializers
from django.db.models import F
from django.test import Client

from portal.audit.models import AuditEntry, SignIn
from tests.site.setup import make_user

PASSWORD = "tram-Otter-9921"


@pytest.fixture(autouse=True)
def ann(db):
    user = make_user("Viewer", "ann")
    user.set_password(PASSWORD)
    user.save()
    return user


def attempt(name="ann", password=PASSWORD, url="/login/", **meta):
    return Client().post(url, {"username": name, "password": password}, **meta)


def log():
    return list(SignIn.objects.order_by("pk").values_list("username", "outcome", "address"))


def test_every_sign_in_is_logged_with_its_address(signed_in):
    assert attempt(password="wrong", REMOTE_ADDR="192.0.2.1").status_code == 200
    assert attempt(" ANN ", HTTP_USER_AGENT="Lynx").url == "/"
    assert log() == [("ann", "failed", "192.0.2.1"), ("ann", "succeeded", "127.0.0.1")]
    page = signed_in("Auditor").get("/sign-ins/?username=ann&outcome=succeeded").text
    assert "Lynx" in page
    assert "192.0.2.1" not in page


@pytest.mark.parametrize("url", ["/login/", "/admin/login/"])
def test_five_failures_shut_out_that_name_at_that_address_for_a_while(url):
    assert [attempt(password="no", url=url).status_code for _ in range(5)] == [200] * 4 + [429]
    refused = attempt("Ann", url=url)
    assert refused.status_code == 429
    assert "Try again in 15 minutes" in refused.text
    assert [outcome for _, outcome, _ in log()] == ["failed"] * 5 + ["throttled"]
    assert attempt(REMOTE_ADDR="192.0.2.1").status_code == 302
    assert attempt("bob").status_code == 200
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt(url=url).status_code == 302


def test_a_new_password_ends_the_wait(ann, admin_client):
    assert [attempt(password="no").status_code for _ in range(5)][-1] == 429
    new = dict.fromkeys(["password1", "password2"], "kelp-Heron-4410")
    admin_client.post(f"/admin/auth/user/{ann.pk}/password/", new)
    assert attempt(password="kelp-Heron-4410").status_code == 302


def test_signing_in_from_a_second_tab_offers_a_way_on():
    browser = Client(enforce_csrf_checks=True)
    token = str(browser.get("/login/").context["csrf_token"])
    form = {"username": "ann", "password": PASSWORD, "csrfmiddlewaretoken": token}
    assert browser.post("/login/", form).status_code == 302
    second = browser.post("/login/", form, HTTP_REFERER="http://testserver/login/")
    assert second.status_code == 403
    assert "You are signed in as ann" in second.text
    assert "Go to the overview" in second.text


def test_a_failure_without_a_user_name_is_logged(rf):
    assert authenticate(rf.post("/"), token="other kind") is None
    assert log() == [("", "failed", "127.0.0.1")]


def test_a_success_starts_the_count_again():
    for _ in range(2):
        assert {attempt(password="no").status_code for _ in range(4)} == {200}
        assert attempt().status_code == 302


def test_an_unknown_name_is_throttled_alike_and_never_stored(caplog):
    replies = [attempt(PASSWORD, "ann").status_code for _ in range(5)]
    assert replies == [200] * 4 + [429]
    assert set(log()) == {("", "failed", "127.0.0.1")}
    stored = serializers.serialize("json", [*SignIn.objects.all(), *AccessAttempt.objects.all()])
    assert PASSWORD.lower() not in (stored + caplog.text).lower()


@pytest.mark.parametrize(
    ("proxies", "header", "address"),
    [
        (0, "192.0.2.9", "127.0.0.1"),
        (1, "192.0.2.9", "192.0.2.9"),
        (1, "198.51.100.1, 192.0.2.9:4711", "192.0.2.9"),
        (2, "198.51.100.1, [2001:DB8::1]:443, 192.0.2.9", "2001:db8::1"),
        (2, "192.0.2.9", "127.0.0.1"),
        (1, "unknown", "127.0.0.1"),
    ],
)
def test_a_forwarded_address_counts_only_from_trusted_proxies(settings, proxies, header, address):
    settings.TRUSTED_PROXIES = proxies
    attempt(password="no", HTTP_X_FORWARDED_FOR=header)
    assert SignIn.objects.get().address == AccessAttempt.objects.get().ip_address == address


def test_a_newer_hash_at_sign_in_is_no_change_of_password(ann, settings):
    settings.PASSWORD_HASHERS = [
        "django.contrib.auth.hashers.ScryptPasswordHasher",
        *settings.PASSWORD_HASHERS,
    ]
    entries = AuditEntry.objects.count()
    attempt()
    ann.refresh_from_db()
    assert ann.password.startswith("scrypt")
    assert AuditEntry.objects.count() == entries


def test_a_viewer_changes_their_password(ann, client):
    client.force_login(ann)
    new = dict.fromkeys(["new_password1", "new_password2"], "kelp-Heron-4410")
    page = client.post("/password/", {"old_password": PASSWORD, **new}, follow=True)
    assert "Your password is changed" in page.text
    assert attempt(password="kelp-Heron-4410").status_code == 302
    assert AuditEntry.objects.latest("pk").details == {"password": "changed"}
