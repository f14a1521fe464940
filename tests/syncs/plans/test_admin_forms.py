import pytest

from syncs.models import Region, Registry, SyncPlan
from tests.site.setup import add_plan, start_release


def post_plan(client, **changes):
    east, west = Registry.objects.all()
    data = {
        **{"name": "nightly", "source": east.pk, "source_path": "shop", "scope": "prefix"},
        **{"timeout": 60, "time_zone": "UTC"},
        **{"destinations-TOTAL_FORMS": 1, "destinations-INITIAL_FORMS": 0},
        "destinations-0-registry": west.pk,
    }
    return client.post("/admin/syncs/syncplan/add/", data | changes)


def test_a_plan_becomes_the_tool_s_rules(regions, signed_in):
    post_plan(signed_in("Operator"), repositories="API,\r\n web", tags="latest v1.*", highest=2)
    api, web = SyncPlan.objects.get().request().rules
    assert (api["source"], api["prefix"]) == ("east.test/shop/api", False)
    assert web["destinations"] == ["west.test/shop/web"]
    assert web["tags"] == {"names": ["latest"], "globs": ["v1.*"], "highest": 2}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("source_path", "shop:1.4"),
        ("repositories", "a//b"),
        ("tags", "v1:2"),
        ("tag_regex", "(v1"),
        ("versions", "soon"),
        ("platforms", "amd64"),
        ("newest", "0"),
    ],
)
def test_a_plan_s_mistake_is_shown_at_its_field(regions, signed_in, field, value):
    page = post_plan(signed_in("Operator"), **{field: value})
    assert list(page.context["adminform"].form.errors) == [field]
    assert not SyncPlan.objects.exists()


def test_one_repository_needs_its_name(regions, admin_client):
    page = post_plan(admin_client, scope="repository", source_path="")
    assert "Name the repository" in page.context["adminform"].form.errors["source_path"][0]
    assert "source.example" not in page.text


def test_a_plan_needs_a_destination_other_than_its_source(regions, admin_client):
    for registry, cause in (("", "at least one destination"), (regions[0].pk, "both the source")):
        assert cause in post_plan(admin_client, **{"destinations-0-registry": registry}).text


def test_region_names_differ_by_more_than_case(regions, admin_client):
    page = admin_client.post("/admin/syncs/region/add/", {"name": "EAST"})
    assert "already a region" in page.text


def test_a_region_has_one_default_registry(regions):
    region = Region.named("east")
    second = Registry.objects.create(region=region, host="second.test")
    assert region.default_registry().host == "east.test"
    second.is_default = True
    second.save()
    assert list(region.registries.filter(is_default=True)) == [second]


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("host", "example.com/v2/shop", "is not a host"),
        ("host", "HTTPS://East.test/", "already exists"),
        ("ca_bundle", "hello", "not a certificate"),
        ("ca_bundle", "-----BEGIN PRIVATE KEY-----", "holds a private key"),
        ("bandwidth", "fast", "is not a size"),
    ],
)
def test_a_registry_s_mistake_is_named(regions, admin_client, field, value, cause):
    data = {"region": regions[0].region_id, "host": "new.test", field: value}
    page = admin_client.post("/admin/syncs/registry/add/", data)
    assert cause in page.context["adminform"].form.errors[field][0]


@pytest.mark.parametrize(
    ("model", "words"), [("region", "east"), ("registry", "west"), ("syncplan", "night")]
)
def test_lists_can_be_searched(regions, admin_client, model, words):
    add_plan()
    start_release()
    assert admin_client.get(f"/admin/syncs/{model}/?q={words}").context["cl"].result_count == 1
