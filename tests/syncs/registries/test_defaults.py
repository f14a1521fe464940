"""A region has one marked default, which changes only when somebody says so."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError

from syncs.config.apply import apply
from syncs.models import Region, Registry
from tests.site.forms import send, url_of
from tests.site.setup import act, add_plan
from tool.errors import ConfigError


def defaults():
    return {each.region.name: each.host for each in Registry.objects.filter(is_default=True)}


def add_spare(registry):
    return Registry.objects.create(region=registry.region, host="spare.test")


def apply_to(region, *registries, **options):
    return apply({"regions": [{"name": region, "registries": list(registries)}]}, None, **options)


def test_a_move_is_shown_and_confirmed_before_it_is_saved(regions, admin_client):
    east, west = regions
    add_plan()
    asked = send(admin_client, url_of(east), region=west.region_id)
    for consequence in ("and no longer west.test", "east will have no registry", ": nightly."):
        assert consequence in asked.text
    assert asked.context["subtitle"] == "east · east.test"
    assert send(admin_client, asked).status_code == 200
    assert defaults() == {"east": "east.test", "west": "west.test"}
    assert send(admin_client, asked, _confirmed=True).status_code == 302
    assert defaults() == {"west": "east.test"}


def test_a_tick_confirms_only_what_was_shown(regions, admin_client):
    east, west = regions
    asked = send(admin_client, url_of(east), region=west.region_id, is_default=False)
    assert "no longer" in send(admin_client, asked, _confirmed=True, is_default=True).text
    send(admin_client, asked, _confirmed=True)
    assert defaults() == {"west": "west.test"}


def test_a_default_that_others_need_cannot_leave(regions, admin_client):
    east, west = regions
    spare = add_spare(east)
    for refused in (
        send(admin_client, url_of(east), is_default=False),
        send(admin_client, url_of(east), region=west.region_id),
        admin_client.post(url_of(east, "delete"), {"post": "yes"}),
        act(admin_client, "delete_selected", east, post="yes"),
    ):
        assert "First make another one the default, such as spare.test" in refused.text
    assert defaults()["east"] == "east.test"
    act(admin_client, "delete_selected", east, spare, post="yes")
    assert defaults() == {"west": "west.test"}


def test_only_a_region_s_first_registry_becomes_the_default_unasked(admin_client):
    region = Region.objects.create(name="east")
    send(admin_client, "/admin/syncs/registry/add/", region=region.pk, host="first.test")
    assert "only registry of east, first.test is its default" in admin_client.get("/runs/").text
    send(admin_client, "/admin/syncs/registry/add/", region=region.pk, host="second.test")
    assert defaults() == {"east": "first.test"}


def test_apply_moves_a_registry_only_when_confirmed_and_not_as_the_default(regions):
    moved = {"host": "east.test"}
    with pytest.raises(ConfigError, match=r"moves from east to west.*--yes"):
        apply_to("west", moved)
    assert apply_to("west", moved, dry_run=True)["registry east.test"].consequences
    assert "east" in defaults()
    apply_to("west", moved, confirmed=True)
    assert defaults() == {"west": "west.test"}


def test_apply_changes_the_default_that_the_file_names_in_any_order(regions):
    old, new = {"host": "east.test", "is_default": "no"}, {"host": "new.test", "is_default": "yes"}
    assert "no longer east.test" in apply_to("east", old, new)["registry new.test"].consequences[0]
    assert defaults()["east"] == "new.test"
    with pytest.raises(ConfigError, match="Only one"):
        apply_to("east", old | {"is_default": "yes"}, new)


def test_an_upgrade_marks_the_registry_that_was_in_use(regions):
    add_spare(regions[0])
    Registry.objects.update(is_default=False)
    with pytest.raises(ValidationError, match="no default registry"):
        regions[0].region.default_registry()
    import_module("syncs.migrations.0005_mark_default_registries").mark(apps, None)
    assert defaults() == {"east": "east.test", "west": "west.test"}
