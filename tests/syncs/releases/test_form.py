import pytest

from syncs.models import Region, SyncRun
from tests.site.setup import RELEASE, add_region


def test_it_takes_names_as_people_type_them(regions, signed_in):
    add_region("north")
    typed = {"source_product": " Shop/ ", "dst_region": ["WEST", "north"], "dst_version": "stable"}
    response = signed_in("Operator").post("/sync/", RELEASE | typed)
    run = SyncRun.objects.get()
    assert response.url == run.get_absolute_url()
    assert run.title == "shop/1.4 from east to west, north as shop/stable"
    assert run.locked_paths == ["west.test/shop/stable", "north.test/shop/stable"]
    assert (run.actor, run.trigger, run.timeout) == ("operator", "admin", 3600)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dst_region": "mars"}, "no region named &#x27;mars&#x27;. Regions: east, empty, west."),
        ({"dst_region": "empty"}, "Region empty has no registry yet."),
        ({"dst_region": []}, "Choose at least one destination region."),
        ({"source_product": "../etc"}, "is not a legal repository name"),
        ({"dst_version": "1 4"}, "is not a legal repository name"),
        ({"dst_region": "east"}, "is both the source and a destination"),
        ({"dst_region": "east", "dst_product": "shop/1.4"}, "lies inside the source"),
        ({"timeout": "0"}, "greater than or equal to 1"),
    ],
)
def test_bad_input_names_the_cause_and_stores_nothing(regions, signed_in, change, cause):
    Region.objects.create(name="empty")
    assert cause in signed_in("Operator").post("/sync/", RELEASE | change).text
    assert not SyncRun.objects.exists()


def test_an_auditor_cannot_start_one(regions, signed_in):
    assert signed_in("Auditor").post("/sync/", RELEASE).status_code == 403
