import pytest

from syncs.models import ImageResult, Region, Registry, Tag
from tests.exports.readers import rows_of
from tests.site.setup import add_region, sync_release
from tests.support import images
from tests.syncs.history.records import listed
from tests.syncs.shipping import API, build, ship, tag, timeline


def test_a_tag_says_what_it_has_since_when_and_who_put_it_there(east, west, api, signed_in):
    first, second = ship(east, "1"), ship(east, "2")
    since = tag().at
    sync_release()
    [entry] = api("Viewer")("tags?region=WEST&state=in_place&q=api").json()["results"]
    assert entry["reference"] == f"{west.host}/{API}:v1"
    assert entry["digest"] == entry["found_digest"] == second.build.digest
    assert (entry["run_id"], entry["set_by"], tag().at) == (second.pk, "command", since)
    assert tag().checked_at > since
    assert timeline() == [("written", first.build.digest), ("written", second.build.digest)]
    page = signed_in("Auditor").get(tag().get_absolute_url()).text
    assert page.index(f"run {second.pk}<") < page.index(f"run {first.pk}<")


def test_the_timeline_has_digests_from_outside_too(east, west):
    theirs = build(west, "theirs")
    west.push("shop/1.4/web", "v1", east.release["shop/1.4/web"])
    sync_release()
    assert timeline() == [("found", theirs.digest), ("written", east.release[API].digest)]
    assert timeline("shop/1.4/web:v1") == [("confirmed", east.release["shop/1.4/web"].digest)]


def test_it_is_searched_by_region_path_name_and_digest(east, west, start_registry, signed_in):
    add_region("north", start_registry())
    digest = ship(east, "1", dst_region="west north").build.digest
    client, both = signed_in("Viewer"), {tag().pk, tag(region="north").pk}
    for query, found in (
        ({"q": digest}, both),
        ({"q": digest[7:15].upper()}, both),
        ({"q": "API:v1", "region": "North"}, {tag(region="north").pk}),
        ({"q": f"{west.host}/{API}"}, {tag().pk}),
        ({"q": "shop/1.4/a", "state": "in_place"}, both),
        ({"state": "missing"}, set()),
    ):
        assert set(listed(client.get("/inventory/", query))) == found, query
        assert len(rows_of("inventory", **query)) == len(found)
    assert "no region named" in client.get("/inventory/?region=mars").text


def test_it_follows_a_registry_through_a_rename(east, west, api):
    sync_release()
    Region.objects.filter(name="west").update(name="pacific")
    Registry.objects.filter(host=west.host).update(host="pacific.test")
    found = api("Viewer")("tags?region=pacific&q=api").json()["results"]
    assert [each["reference"] for each in found] == [f"pacific.test/{API}:v1"]


def test_a_trace_finds_the_digests_inside_an_index_and_referrers(east, west, signed_in):
    amd64, arm64 = images.image("amd"), images.image("arm", platform="linux/arm64")
    index = east.push(API, "v1", images.index([amd64, arm64]))
    first, client = sync_release(), signed_in("Viewer")
    signature = images.artifact("signature", index)
    east.attach(API, signature)
    second = sync_release()
    for digest, run, words in (
        (amd64.digest, first, "is part of this index"),
        (signature.digest, second, "refers to it"),
    ):
        page = client.get("/trace/", {"q": digest[:20]})
        assert ([row.run_id for row in page.context["rows"]], words in page.text) == (
            [run.pk],
            True,
        )
    page = client.get("/trace/", {"q": index.digest}).text
    assert page.count("Only 1 signature or other referrer; the tag had this digest") == 1
    assert "cannot be traced" not in page
    ImageResult.objects.filter(run=first).update(referrers_sent=None)
    assert "cannot be traced" in client.get("/trace/", {"q": index.digest}).text


@pytest.mark.parametrize("query", ["", "&q=shop/1.4"])
def test_the_api_pages_through_the_inventory_in_both_directions(east, west, api, query):
    sync_release()
    call = api("Viewer")
    first = call(f"tags?page_size=2{query}").json()
    second = call.client.get(first["next"]).json()
    ids = [tag["id"] for page in (first, second) for tag in page["results"]]
    assert ids == list(Tag.objects.order_by("-at", "-pk").values_list("pk", flat=True))
    assert (len(ids), first["previous"], second["next"]) == (3, None, None)
    assert call.client.get(second["previous"]).json()["results"] == first["results"]
    assert call("tags?cursor=nonsense").status_code == 422
