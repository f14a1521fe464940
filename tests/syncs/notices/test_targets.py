"""Administrators set the targets. A URL or secret goes in and never comes out."""

import pytest
import requests

from portal.audit.models import AuditEntry
from portal.encryption import decrypt
from syncs.models.notices import Notice, NoticeTarget
from tests.site.forms import send, url_of
from tests.site.setup import act, work
from tests.syncs.notices.receiving import SECRET, TOKEN, add_target

LIST = "/admin/syncs/noticetarget/"
URL = f"https://hooks.test/{TOKEN}"
FORM = {"name": "deploy", "kind": "webhook", "when": "always", "enabled": "on"}


@pytest.fixture
def administrator(signed_in):
    return signed_in("Administrator")


def errors_of(reply):
    assert TOKEN not in reply.text
    return reply.context["adminform"].form.errors


def test_secrets_are_stored_encrypted_and_kept_when_left_empty(administrator):
    administrator.post(f"{LIST}add/", FORM | {"new_url": f" {URL}\n", "new_secret": f"{SECRET} "})
    page = f"{LIST}{NoticeTarget.objects.get().pk}/change/"
    administrator.post(page, FORM | {"when": "failure"})
    target = NoticeTarget.objects.get()
    assert (decrypt(target.url), decrypt(target.secret), target.when) == (URL, SECRET, "failure")
    assert target.portal_url == "http://testserver"
    pages = [administrator.get(url).text for url in (LIST, page)]
    seen = repr([pages, list(AuditEntry.objects.values()), list(NoticeTarget.objects.values())])
    assert TOKEN not in seen
    assert SECRET not in seen


@pytest.mark.parametrize(
    ("change", "field"),
    [({"new_url": "https://elsewhere.test/"}, "new_secret"), ({"kind": "apprise"}, "new_url")],
)
def test_no_edit_puts_a_stored_secret_to_a_new_use(administrator, change, field):
    target = add_target(URL)
    reply = administrator.post(f"{LIST}{target.pk}/change/", FORM | change)
    assert list(errors_of(reply)) == [field]
    assert NoticeTarget.objects.filter(url=target.url, kind="webhook").exists()


def test_a_webhook_that_becomes_a_chat_forgets_its_secret(administrator):
    change = {"kind": "apprise", "new_url": f"jsons://chat.test/{TOKEN}"}
    administrator.post(f"{LIST}{add_target(URL).pk}/change/", FORM | change)
    assert NoticeTarget.objects.get().secret == ""


@pytest.mark.parametrize(
    ("kind", "url", "secret", "field", "cause"),
    [
        ("webhook", "", SECRET, "new_url", "Enter the URL"),
        ("webhook", f"file:///{TOKEN}", SECRET, "new_url", "https://host/path"),
        ("webhook", f"https://host:{TOKEN}/", SECRET, "new_url", "https://host/path"),
        ("webhook", f"{URL}\n{URL}", SECRET, "new_url", "one URL"),
        ("webhook", URL, "", "new_secret", "Enter the signing secret"),
        ("webhook", URL, "short", "new_secret", "16 bytes"),
        ("webhook", URL, f"whsec_{TOKEN}!", "new_secret", "base64"),
        ("apprise", f"pigeon://{TOKEN}", "", "new_url", "no such service"),
        ("apprise", f"slack://{TOKEN}", "", "new_url", "lacks a part"),
        ("apprise", "json://chat.test", SECRET, "new_secret", "Only webhooks"),
    ],
)
def test_bad_input_is_named_and_not_repeated(administrator, kind, url, secret, field, cause):
    given = {"kind": kind, "new_url": url, "new_secret": secret}
    assert cause in errors_of(administrator.post(f"{LIST}add/", FORM | given))[field][0]
    assert not NoticeTarget.objects.exists()


def test_a_refused_url_is_in_no_log_of_the_server(administrator, start_server):
    server, session = start_server("serve"), administrator.cookies["sessionid"].value
    given = {"kind": "apprise", "new_url": f"mailto:/ops:{TOKEN}@127.0.0.1"}
    csrf = "x" * 32
    cookies = {"sessionid": session, "csrftoken": csrf}
    data = FORM | given | {"csrfmiddlewaretoken": csrf}
    assert "no such service" in requests.post(f"{server.url}{LIST}add/", data, cookies=cookies).text
    assert TOKEN not in server.log.read_text()


@pytest.mark.parametrize(("status", "result"), [(204, "succeeded"), (500, "failed")])
def test_a_test_is_sent_once_and_opens_its_result(administrator, receiver, status, result):
    receiver.statuses = [status]
    url = act(administrator, "send_test", add_target(receiver.url, enabled=False)).url
    work()
    assert [body["type"] for body in receiver.verified()] == ["test"]
    assert Notice.objects.get().status == result
    assert f"answered {status}" in administrator.get(url).text
    assert url in administrator.get(LIST).text
    assert url_of(NoticeTarget.objects.get()) in administrator.get(url).text


def test_the_form_saves_and_sends_a_test(administrator, receiver):
    page = administrator.get(url_of(add_target(URL)))
    assert "Save and send a test" in page.text
    send(administrator, page, new_url=receiver.url, new_secret=SECRET, _action="send_test")
    work()
    assert [body["type"] for body in receiver.verified()] == ["test"]


@pytest.mark.parametrize("role", ["Operator", "Auditor"])
def test_other_roles_neither_see_nor_test_targets(signed_in, role):
    client = signed_in(role)
    assert client.get(LIST).status_code == 403
    assert act(client, "send_test", add_target(URL)).status_code == 403
