from syncs.runs.follow_ups import retry_failed
from tests.site.setup import COMMAND, sync_release, worked
from tests.syncs.shipping import API, build, result, ship
from tests.syncs.teaming import protect
from tool.oci.keys import read_keys


def test_an_immutable_region_takes_new_tags_and_moves_none(east, west):
    protect(immutable_tags=True)
    first = ship(east, "first")
    second = ship(east, "second")
    assert (first.copied, second.failed, result(second).cause) == (3, 1, "immutable")
    assert west.digest(API, "v1") == first.build.digest


def test_deleting_an_immutable_tag_does_not_free_it(east, west):
    protect(immutable_tags=True)
    first = ship(east, "first")
    west.delete_manifest(API, first.build.digest)
    assert result(ship(east, "second")).cause == "immutable"
    assert result(ship(east, "first")).outcome == "copied"


def test_an_immutable_tag_that_transship_never_wrote_stays(east, west):
    protect(immutable_tags=True)
    theirs = build(west, "theirs")
    assert result(sync_release()).cause == "immutable"
    assert west.digest(API, "v1") == theirs.digest


def test_only_signed_images_arrive_and_the_result_has_the_key(east, west, cosign, api):
    protect(signed_by=(pem := cosign.public_key.read_text()))
    for name, form in (("api", "bundle"), ("web", "tag")):
        cosign.sign(east, f"shop/1.4/{name}", east.release[f"shop/1.4/{name}"].digest, form)
    run, key = sync_release(), read_keys(pem)[0].fingerprint
    rows = api("Viewer")(f"runs/{run.pk}/images").json()["results"]
    assert [(row["outcome"], row["cause"], row["signer"]) for row in rows] == [
        ("copied", None, key),
        ("failed", "unsigned", None),
        ("copied", None, key),
    ]
    assert not [request for request in west.writes() if "/cart/" in request.path]
    cosign.sign(east, "shop/1.4/cart", east.release["shop/1.4/cart"].digest, "tag")
    assert worked(retry_failed(run, COMMAND)).status == "succeeded"
