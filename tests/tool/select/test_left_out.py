"""A real run says what it leaves out, in a bounded number of events."""

from tests.support.images import Blob, Layer, image
from tests.tool.faulty import document
from tests.tool.running import mirror

APP = image("app")


def reasons(run):
    return {(each["source"].partition("/")[2], each["reason"]) for each in run.of("left_out")}


def test_an_illegal_tag_is_skipped(source, target):
    source.push("app", "v1", APP)
    source.fault("tags/list", document({"tags": ["-beta", "sha256:abc", "v1"]}))
    run = mirror(source, target).succeeded()
    assert reasons(run) == {("app", "2 tags with an illegal name: -beta, sha256:abc")}
    assert target.tags("app") == ["v1"]


def test_a_named_tag_that_some_or_all_repositories_lack(source, target):
    source.push("shop/api", "v1", APP), source.push("shop/api", "v2", APP)
    source.push("shop/web", "v1", APP)
    options = {"name": "shop", "prefix": True}

    some = mirror(source, target, tags={"names": ["v1", "v2"]}, **options).succeeded()
    assert reasons(some) == {("shop/web", "1 tag not there: v2")}

    mistyped = mirror(source, target, tags={"names": ["v1", "v22"]}, **options)
    assert mistyped.counts == (0, 2, 0, 1)
    assert "has the tag v22" in mistyped.error


def test_a_repository_of_signatures_alone(source, target):
    tag = f"{APP.digest.replace(':', '-')}.sig"
    source.push("shop/api", "v1", APP), source.push("shop/signatures", tag, image("signature"))
    ((where, why),) = reasons(mirror(source, target, name="shop", prefix=True).succeeded())
    assert (where, tag in why) == ("shop/signatures", True)
    mirror(source, target, name="shop/signatures", tags={"globs": ["sha256-*"]}).succeeded()
    assert target.tags("shop/signatures") == [tag]


def test_a_foreign_layer_is_copied_if_the_source_holds_it(source, target):
    kind = "application/vnd.oci.image.layer.nondistributable.v1.tar"
    held, absent = (Layer(data, kind, Blob(data, kind).digest) for data in (b"held", b"absent"))
    source.push("app", "v1", image("windows", [held, absent]))
    del source.blobs["app"][absent.digest]
    ((_, why),) = reasons(mirror(source, target).succeeded())
    assert absent.digest[:19] in why
    assert target.blobs["app"] == source.blobs["app"]


def test_many_reports_are_summed_up_but_not_in_a_preview(source, target):
    for number in range(30):
        source.push(f"shop/{number}", "v1", APP), source.tag(f"shop/{number}", "old", APP)
    options = {"name": "shop", "prefix": True, "tags": {"globs": ["v*"]}}
    assert len(mirror(source, target, dry_run=True, **options).of("left_out")) == 30
    *first, rest = mirror(source, target, **options).of("left_out")
    assert len(first) == 3
    assert rest["source"] == f"{source.host}/shop"
    assert rest["reason"].startswith("27 tags not matching, in 27 more places: such as ")
