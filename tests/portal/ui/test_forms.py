"""What every form that edits a record does."""

from django.contrib import admin

from portal.encryption import decrypt
from portal.history.admin import HistoryAdmin
from portal.ui.admin import RecordAdmin
from portal.ui.forms import RecordForm
from syncs.models import Registry
from syncs.models.notices import NoticeTarget
from tests.site.forms import send, url_of
from tests.site.setup import add_plan, add_region
from tests.syncs.notices.receiving import SECRET, add_target


def test_every_admin_that_edits_has_these_guards():
    for each in admin.site._registry.values():
        if not isinstance(each, HistoryAdmin):
            assert isinstance(each, RecordAdmin)
            assert issubclass(each.form, RecordForm)


def test_a_password_that_an_error_page_emptied_is_asked_for_again(admin_client):
    url = url_of(add_region("east", password="old"))
    page = send(admin_client, url, password="new-s3cret", bandwidth="fast")
    assert "Enter it again" in page.text
    assert "new-s3cret" not in page.text
    for _ in range(2):
        page = send(admin_client, page, bandwidth="1 MB")
        assert list(page.context["adminform"].form.errors) == ["password"]
    send(admin_client, page, password="new-s3cret")
    assert Registry.objects.get().tool_settings()["password"] == "new-s3cret"


def test_one_can_go_on_without_it(admin_client):
    url = url_of(add_target("https://old.test/"))
    page = send(admin_client, url, new_url="https://new.test/", new_secret=SECRET, name="")
    page = send(admin_client, page, name="renamed")
    assert list(page.context["adminform"].form.errors) == ["new_url", "new_secret"]
    send(admin_client, page, **{"new_url-without": True, "new_secret-without": True})
    assert decrypt(NoticeTarget.objects.get(name="renamed").url) == "https://old.test/"


def test_a_mistake_in_a_row_below_the_form_keeps_what_was_typed(regions, admin_client):
    page = send(admin_client, url_of(add_plan()), tags="v9", **{"destinations-0-path": "a b"})
    assert page.context["adminform"].form["tags"].value() == "v9"


def test_an_edit_from_another_tab_is_not_undone_unseen(regions, admin_client, signed_in):
    plan = add_plan()
    opened = admin_client.get(url_of(plan))
    send(signed_in("Operator"), url_of(plan), timeout=60)
    asked = send(admin_client, opened, tags="v9")
    assert "operator changed: timeout 3600 → 60" in asked.text
    plan.refresh_from_db()
    assert (plan.timeout, plan.tags) == (60, "")
    send(admin_client, asked, timeout=60, _confirmed=True)
    plan.refresh_from_db()
    assert (plan.timeout, plan.tags) == (60, "v9")


def test_cannot_delete_names_the_plan(regions, admin_client):
    plan = add_plan()
    for record in (*regions, regions[1].region):
        page = admin_client.post(url_of(record, "delete"), {"post": "yes"})
        assert f'<a href="{url_of(plan)}">nightly</a> uses it' in page.text
