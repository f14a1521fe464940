"""A release, through the queue and the real tool, between real registries."""

from portal.jobs.kinds import job_for
from syncs.models import Registry
from tests.site.setup import (
    act,
    add_plan,
    add_region,
    output_of,
    start_release,
    sync_release,
    work,
    worked,
)
from tests.support import images
from tests.support.waiting import free_port


def test_each_image_has_a_result(east, west):
    run = sync_release()
    assert (run.status, run.message) == ("succeeded", "3 copied, 0 unchanged, 0 failed.")
    for repository, image in east.release.items():
        west.assert_whole(repository, "v1", image.digest)
        result = run.images.get(destination=f"{west.host}/{repository}:v1")
        assert (result.source, result.digest) == (f"{east.host}/{repository}:v1", image.digest)
        assert (result.source_region, result.destination_region) == ("east", "west")
    distinct = set().union(*(image.all_blobs for image in east.release.values()))
    assert run.bytes_sent == sum(blob.size for blob in distinct)


def test_a_second_run_sends_nothing(east, west):
    sync_release()
    west.forget_requests()
    run = sync_release()
    assert (run.status, run.unchanged, run.bytes_sent) == ("succeeded", 3, 0)
    assert {request.method for request in west.requests()} <= {"GET", "HEAD"}


def test_a_moved_tag_keeps_its_former_digest(east, west):
    former = west.push("shop/1.4/api", "v1", images.image("former"))
    result = sync_release().images.get(source__contains="/api:")
    assert (result.outcome, result.previous_digest) == ("copied", former.digest)


def test_a_promotion_stays_in_its_region_and_sends_nothing(east):
    run = sync_release(dst_region="east", dst_product="prod")
    assert (run.status, run.copied, run.bytes_sent) == ("succeeded", 3, 0)
    east.assert_whole("prod/1.4/web", "v1", east.release["shop/1.4/web"].digest)


def test_one_bad_image_fails_the_run_but_not_the_others(east, west, signed_in):
    lost = east.release["shop/1.4/web"].blobs[-1]
    east.delete_blob("shop/1.4/web", lost.digest)
    run = sync_release()
    assert (run.status, run.copied, run.failed) == ("failed", 2, 1)
    assert "shop/1.4/web:v1" in run.message
    assert west.tags("shop/1.4/web") == []
    table = signed_in("Viewer").get(run.get_absolute_url()).text.partition('id="images"')[2]
    assert table.index("shop/1.4/web") < table.index("blob unknown") < table.index("shop/1.4/api")


def test_a_release_with_no_images_fails_with_the_cause(east, west):
    run = sync_release(source_version="9.9")
    assert run.status == "failed"
    assert "shop/9.9" in run.message
    assert "No images found" in run.message


def test_a_wrong_password_is_named_and_not_shown(east, start_registry):
    server = start_registry(auth="basic")
    add_region("west", server, password="not-the-Password")
    run = sync_release()
    assert (run.status, run.failed) == ("failed", 3)
    assert server.host in run.message
    assert "password" in run.message
    assert "not-the-Password" not in repr([run.message, run.request, output_of(run)])


def test_an_unreachable_registry_is_named(east):
    host = f"127.0.0.1:{free_port()}"
    add_region("west", host=host)
    run = sync_release()
    assert run.status == "failed"
    assert host in run.message
    assert "refused" in run.message


def test_a_registry_that_changed_host_while_the_run_waited_is_not_contacted(regions):
    run = start_release()
    Registry.objects.filter(host="west.test").update(host="other.test")
    assert worked(run).status == "failed"
    assert run.message == "Registry west.test is now other.test. Start this again."


def test_sync_now_opens_the_run(east, west, signed_in):
    client = signed_in("Operator")
    url = act(client, "sync_now", add_plan(exclude="cart")).url
    work()
    assert "2 copied, 0 unchanged, 0 failed." in client.get(url).text
    assert west.tags("shop/1.4/cart") == []


def test_the_tool_sees_none_of_the_portal_s_keys(regions, monkeypatch):
    hidden = {"SECRET_KEY", "TRANSSHIP_ENCRYPTION_KEY", "DATABASE_URL", "EAST_PASSWORD"}
    passed = {"SSL_CERT_FILE", "https_proxy", "AWS_PROFILE"}
    for name in hidden | passed:
        monkeypatch.setenv(name, "value")
    assert job_for(start_release()).environment().keys() & (hidden | passed) == passed
