"""A client certificate's key is stored like a password."""

import pytest
from django.core.exceptions import ValidationError

from portal.audit.models import AuditEntry
from syncs.config.apply import apply
from syncs.models import Registry
from tests.site.setup import add_plan, add_region, start_plan, worked
from tests.support.certificates import Certificates, unrelated_key
from tests.support.images import image


@pytest.fixture
def pair(tmp_path):
    return Certificates(tmp_path).client_settings


def edit(client, registry, **fields):
    data = {"region": registry.region_id, "host": registry.host, "is_default": "on", **fields}
    return client.post(f"/admin/syncs/registry/{registry.pk}/change/", data)


def test_a_sync_presents_it_and_nothing_shows_the_key(admin_client, start_registry, pair):
    east, west = start_registry(), start_registry(tls=True, mutual_tls=True)
    built = east.push("shop/1.4/api", "v1", image("api"))
    add_region("east", east)
    registry, plan = add_region("west", west), add_plan()
    assert "wants a client certificate" in worked(start_plan(plan)).message

    pasted = {name: text.replace("\n", "\r\n") for name, text in pair.items()}
    refused = edit(admin_client, registry, bandwidth="fast", **pasted)
    assert edit(admin_client, registry, ca_bundle=west.ca_pem, **pasted).status_code == 302
    assert worked(start_plan(plan)).status == "succeeded"
    west.assert_whole("shop/1.4/api", "v1", built.digest)

    page = admin_client.get(f"/admin/syncs/registry/{registry.pk}/change/")
    stored = repr([*Registry.objects.values(), *AuditEntry.objects.values()])
    assert pair["client_key"].splitlines()[1] not in refused.text + page.text + stored
    assert Registry.objects.get(pk=registry.pk).encrypted_client_key not in page.text


def test_the_key_stays_with_its_certificate_and_host(admin_client, pair):
    registry, certificate = add_region("east"), pair["client_certificate"]
    edit(admin_client, registry, **pair)
    for change, refusal in [
        ({"host": "other.test"}, "Enter the key again"),
        ({"plain_http": "on"}, "needs TLS"),
        ({"client_key": unrelated_key()}, "not the key of the client certificate"),
        ({"client_certificate": certificate + pair["client_key"]}, "holds a private key"),
    ]:
        fields = {"client_certificate": certificate, **change}
        assert refusal in edit(admin_client, registry, **fields).text

    edit(admin_client, registry, client_certificate=certificate, bandwidth="1 MB")
    assert Registry.objects.get().tool_settings()["client_key"] == pair["client_key"].strip()
    edit(admin_client, registry)
    assert Registry.objects.get().encrypted_client_key == ""


def test_apply_reads_files_and_a_lost_key_is_named(db, pair, tmp_path):
    files = {"client_certificate_file": "server.pem", "client_key_file": "server-key.pem"}
    document = {"regions": [{"name": "east", "registries": [{"host": "east.test", **files}]}]}
    apply(document, tmp_path)
    first = list(Registry.objects.values())
    apply(document, tmp_path)
    assert list(Registry.objects.values()) == first
    assert Registry.objects.get().tool_settings()["client_key"] == pair["client_key"].strip()

    Registry.objects.update(encrypted_client_key="")
    with pytest.raises(ValidationError, match="has no key"):
        Registry.objects.get().tool_settings()
