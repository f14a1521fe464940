"""Secrets are encrypted and write-only, and no edit sends one anywhere new."""

import pytest
from django.core.exceptions import ValidationError

from syncs.models import Credential, Region, Registry
from tests.site.forms import send, url_of
from tests.site.setup import add_region
from tests.support.certificates import Certificates

SECRET = " s3cret $word "


@pytest.fixture
def registry(db):
    return add_region("east", password=SECRET)


def edit_registry(client, registry, **changes):
    data = {"region": registry.region_id, "host": registry.host}
    data |= {"credential": registry.credential_id, **changes}
    return client.post(f"/admin/syncs/registry/{registry.pk}/change/", data)


def edit_credential(client, credential, **changes):
    data = {"name": credential.name, "host": credential.host, "username": "ops", **changes}
    return client.post(f"/admin/syncs/credential/{credential.pk}/change/", data)


def test_a_registry_is_added_with_its_password_in_one_step(admin_client):
    region = Region.objects.create(name="east")
    typed = {"host": " https://Registry.Example.com:5000/ ", "username": "ops", "password": SECRET}
    admin_client.post("/admin/syncs/registry/add/", {"region": region.pk, **typed})
    registry = Registry.objects.get()
    assert (registry.host, registry.is_default) == ("registry.example.com:5000", True)
    assert registry.tool_settings()["password"] == SECRET
    assert "s3cret" not in repr(list(Credential.objects.values()))


def test_no_page_shows_it(admin_client, registry):
    pages = [
        admin_client.get(f"/admin/syncs/credential/{registry.credential_id}/change/"),
        admin_client.get(f"/admin/syncs/registry/{registry.pk}/change/"),
        edit_registry(admin_client, registry, host="not a host", password=SECRET),
    ]
    for page in pages:
        assert page.status_code == 200
        assert "s3cret" not in page.text
        assert registry.credential.secret not in page.text


@pytest.mark.parametrize("field", ["host", "plain_http", "skip_verify", "ca_bundle"])
def test_another_host_or_weaker_tls_takes_it_again(admin_client, registry, tmp_path, field):
    value = {"host": "other.test", "ca_bundle": Certificates(tmp_path).ca_pem}.get(field, "on")
    before = registry.tool_settings()
    assert "password again" in edit_registry(admin_client, registry, **{field: value}).text
    assert Registry.objects.get().tool_settings() == before
    edit_registry(admin_client, registry, password="new", **{field: value})
    assert Registry.objects.get().tool_settings()["password"] == "new"


def test_it_cannot_be_moved_in_two_steps(admin_client, registry):
    edit_registry(admin_client, registry, credential="", plain_http="on")
    assert "password again" in edit_registry(admin_client, registry, plain_http="on").text
    refused = edit_credential(admin_client, registry.credential, host="other.test")
    assert "password again" in refused.text
    other = add_region("west")
    refused = edit_registry(admin_client, other, credential=registry.credential_id)
    assert "is for east.test, not west.test" in refused.text


def test_stronger_tls_and_other_edits_keep_it(admin_client):
    registry = add_region("east", password=SECRET, plain_http=True)
    assert edit_registry(admin_client, registry, connections=4).status_code == 302
    assert edit_credential(admin_client, registry.credential, name="renamed").status_code == 302
    assert Registry.objects.get().tool_settings()["password"] == SECRET


def test_the_binding_is_checked_again_at_use(registry):
    Registry.objects.update(plain_http=True)
    with pytest.raises(ValidationError, match="stronger"):
        Registry.objects.get().tool_settings()


def test_a_helper_replaces_the_password(admin_client, registry):
    edit_credential(admin_client, registry.credential, helper="ecr-login")
    assert Credential.objects.get().secret == ""
    assert Registry.objects.get().tool_settings()["helper"] == "ecr-login"
    refused = edit_credential(admin_client, registry.credential, helper="../bin/sh")
    assert "not a credential helper" in refused.text


def test_the_form_shows_the_user_name_and_can_still_go_anonymous(admin_client, registry):
    assert 'name="username" value="ops"' in admin_client.get(url_of(registry)).text
    assert send(admin_client, url_of(registry), credential="").status_code == 302
    assert Registry.objects.get().credential is None


def test_a_pasted_http_address_means_plain_http(admin_client):
    region = Region.objects.create(name="east")
    send(admin_client, "/admin/syncs/registry/add/", region=region.pk, host="HTTP://east.test/")
    assert Registry.objects.get().plain_http


def test_one_made_from_the_registry_s_form_is_for_its_tls_settings(admin_client, signed_in):
    entered = {"name": "new", "host": "east.test", "username": "ops", "password": SECRET}
    send(admin_client, "/admin/syncs/credential/add/?_popup=1", **entered)
    data = {"region": Region.objects.create(name="east").pk, "host": "east.test"}
    data |= {"credential": Credential.objects.get().pk, "skip_verify": True}
    other = signed_in("Administrator")
    assert "password again" in send(other, "/admin/syncs/registry/add/", **data).text
    send(admin_client, "/admin/syncs/registry/add/", **data)
    registry = Registry.objects.get()
    assert registry.tool_settings()["password"] == SECRET
    weaker = send(admin_client, url_of(registry), skip_verify=False, plain_http=True)
    assert "password again" in weaker.text
