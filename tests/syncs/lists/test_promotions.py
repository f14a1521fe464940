import pytest

from syncs.models import Region, SyncRun
from tests.site.setup import RELEASE, work
from tests.support import images
from tests.syncs.shipping import API, build, sync


@pytest.fixture
def call(east, west, prod, api):
    return api("Operator")


def promotion(run, **more):
    return {"from_run": run.pk, "source_region": "west", "dst_region": "prod"} | more


def refusal(call, body):
    reply = call("syncs", body)
    assert reply.status_code == 422
    return reply.json()["detail"][0]["msg"]


def test_a_promotion_sends_the_runs_digests_whatever_the_tags_say(call, east, west, prod, client):
    staged = sync(call, **RELEASE)
    west.push(API, "v1", images.image("moved since"))
    prod.push(API, "v1", images.image("the last release"))
    east.stop()
    run = sync(call, **promotion(staged))
    assert (run.status, run.title) == ("succeeded", f"Promote run {staged.pk} from west to prod")
    for repository, image in east.release.items():
        prod.assert_whole(repository, "v1", image.digest)
    assert call(f"runs/{run.pk}").json()["promotes_id"] == staged.pk
    client.force_login(call.user)
    for each in (staged, run):
        page = client.get(each.get_absolute_url()).text
        assert page.index("east → west in") < page.index("west → prod in")


def test_a_previewed_promotion_may_rename_and_outlives_a_regions_name(call, east, prod):
    staged = sync(call, **RELEASE)
    Region.objects.filter(name="west").update(name="staging")
    body = promotion(staged, source_region="Staging", dst_path="shop/live", dry_run=True)
    confirmed = call(f"runs/{sync(call, **body).pk}/confirm", {}).json()
    work()
    assert confirmed["promotes_id"] == staged.pk
    assert prod.digest("shop/live/api", "v1") == east.release[API].digest


def test_a_run_that_changed_nothing_is_promoted_too(call):
    sync(call, **RELEASE)
    again = sync(call, **RELEASE)
    assert (again.copied, sync(call, **promotion(again)).copied) == (0, 3)


def test_half_a_run_is_promoted_only_together_with_its_retry(call, east, west, prod):
    layer = images.layer("api")
    east.delete_blob(API, layer.digest)
    staged = sync(call, **RELEASE)
    assert "did not put 1 image in west" in refusal(call, promotion(staged))
    east.push(API, "v1", east.release[API])
    retry = SyncRun.objects.get(pk=call(f"runs/{staged.pk}/retry", {}).json()["id"])
    assert "still waiting" in refusal(call, promotion(staged))
    work()
    assert sync(call, **promotion(retry)).copied == 3
    assert sync(call, **promotion(staged)).unchanged == 3


def test_what_was_undone_or_never_went_there_is_not_promoted(call, east):
    sync(call, **RELEASE)
    build(east, "bad")
    bad = sync(call, **RELEASE)
    assert "It wrote to west" in refusal(call, promotion(bad, source_region="east"))
    assert "both the source and" in refusal(call, promotion(bad, dst_region="west"))
    call(f"runs/{bad.pk}/undo", {})
    work()
    assert f"undid {API}:v1 in west" in refusal(call, promotion(bad))
