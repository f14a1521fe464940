import pytest

from syncs.dashboard.overview import first_steps
from syncs.models import Inspection
from syncs.registries.job import releases_in
from tests.site.setup import act, add_region, work


def press_test(client, registry):
    url = act(client, "test_connection", registry).url
    work()
    return client.get(url).context["run"]


@pytest.mark.parametrize(
    ("change", "result", "words"),
    [
        ({}, "ok", "as ops. It lists 0 repositories"),
        ({"password": "wrong-password"}, "password", "password"),
        ({"ca_bundle": ""}, "tls", "certificate"),
        ({"host": "127.0.0.1:1"}, "unreachable", "refused"),
    ],
)
def test_it_tells_the_causes_apart(start_registry, signed_in, change, result, words):
    registry = add_region("east", start_registry(tls=True, auth="token"), **change)
    run = press_test(signed_in("Operator"), registry)
    assert Inspection.objects.get().result == result
    assert run.status == ("succeeded" if result == "ok" else "failed")
    assert words in run.message


def test_no_credential_is_not_a_refused_password(start_registry, admin_client):
    press_test(admin_client, add_region("east", start_registry(auth="basic"), password=""))
    assert "Needs a credential" in admin_client.get("/admin/syncs/registry/").text


@pytest.mark.parametrize("change", ["host", "password", "bandwidth"])
def test_a_result_goes_with_the_settings_that_it_was_for(db, change):
    registry = add_region("east", password="old")
    Inspection.objects.create(registry=registry, result="ok")
    if change == "password":
        registry.credential.enter_secret("new", registry.trust)
    else:
        setattr(registry, change, {"host": "other.test", "bandwidth": "1 MB"}[change])
    registry.credential.save(), registry.save()
    assert Inspection.objects.exists() == (change == "bandwidth")


def test_a_result_is_not_kept_for_settings_that_changed_meanwhile(start_registry, admin_client):
    registry = add_region("east", start_registry())
    act(admin_client, "test_connection", registry)
    registry.plain_http = False
    registry.save()
    work()
    assert not Inspection.objects.exists()


def test_the_first_steps_count_it_done_when_every_registry_is_connected(db):
    east, west = add_region("east"), add_region("west")
    Inspection(registry=east, result="ok").save()
    for result in ("", "tls", "ok"):
        if result:
            Inspection(registry=west, result=result).save()
        assert first_steps()["tested"] == (result == "ok")


def test_the_catalog_gives_products_and_versions():
    catalog = ["shop/1.4/api", "shop/1.4/web", "shop/1.5/api", "team/pay/2/api", "lib/alpine"]
    assert releases_in(catalog) == {"shop": ["1.4", "1.5"], "team/pay": ["2"]}
