import pytest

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
        ({}, "ok", "Connected"),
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


def test_the_catalog_gives_products_and_versions():
    catalog = ["shop/1.4/api", "shop/1.4/web", "shop/1.5/api", "team/pay/2/api", "lib/alpine"]
    assert releases_in(catalog) == {"shop": ["1.4", "1.5"], "team/pay": ["2"]}
