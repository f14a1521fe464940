"""Run again, and retry only the failed images."""

import pytest
from django.core.exceptions import ValidationError

from portal.jobs.kinds import job_for
from syncs.models import SyncRun
from syncs.runs.follow_ups import confirm, retry_failed, run_again
from tests.site.setup import (
    COMMAND,
    add_plan,
    start_plan,
    start_preview,
    start_release,
    sync_release,
    worked,
)
from tests.support import images
from tool.protocol.events import Chosen, Image, Moving


def break_image(registry, repository, image):
    registry.delete_blob(repository, image.blobs[-1].digest)


def mend_image(registry, repository, image):
    registry.push("spare", None, image)
    registry.push(repository, None, image)


@pytest.fixture
def web(east, west):
    """shop/1.4/web, which cannot be copied until it is mended."""
    image = east.push("shop/1.4/web", "v1", images.image("broken"))
    break_image(east, "shop/1.4/web", image)
    return image


def test_a_retry_touches_only_the_3_of_500_that_failed(east, west, signed_in):
    good = images.image("good")
    broken = {f"v{n}": images.image(n) for n in (7, 250, 499)}
    for number in range(500):
        east.push("many/app", f"v{number}", broken.get(f"v{number}", good))
    for image in broken.values():
        break_image(east, "many/app", image)
    first = worked(start_plan(add_plan(path="many")))
    assert (first.copied, first.failed) == (497, 3)
    for image in broken.values():
        mend_image(east, "many/app", image)
    west.forget_requests()
    client = signed_in("Operator")
    assert "Retry 3 failed" in client.get(first.get_absolute_url()).text
    page = client.post(f"/runs/{first.pk}/repeat/", {"failed": ""}, follow=True)
    retry = worked(SyncRun.objects.get(origin=first))
    assert f'href="{first.get_absolute_url()}"' in page.text
    assert (retry.status, retry.copied, retry.images.count()) == ("succeeded", 3, 3)
    touched = {
        request.path.rpartition("/")[2] for request in west.requests(containing="/manifests/v")
    }
    assert touched == broken.keys()


def test_a_retry_sends_the_digest_that_was_chosen(east, west, web):
    first = sync_release()
    mend_image(east, "shop/1.4/web", web)
    east.push("shop/1.4/web", "v1", images.image("built later"))
    assert worked(retry_failed(first, COMMAND)).status == "succeeded"
    west.assert_whole("shop/1.4/web", "v1", web.digest)


def test_a_retry_never_undoes_a_later_run(east, west, web):
    first = sync_release()
    mend_image(east, "shop/1.4/web", web)
    newer = east.push("shop/1.4/web", "v1", images.image("built later"))
    sync_release()
    retry = worked(retry_failed(first, COMMAND))
    second_retry = worked(retry_failed(retry, COMMAND))
    for run in (retry, second_retry):
        error = run.images.get().error
        assert (run.status, run.origin_id) == ("failed", first.pk)
        assert web.digest in error
        assert newer.digest in error
    assert west.digest("shop/1.4/web", "v1") == newer.digest


def test_a_retry_chooses_again_where_nothing_could_be_chosen(east, west):
    tie = east.push("shop/1.4/web", "other", images.image("built at the same moment"))
    first = sync_release()
    assert (first.copied, first.failed) == (2, 1)
    east.delete_manifest("shop/1.4/web", tie.digest)
    retry = worked(retry_failed(first, COMMAND))
    assert [image.destination for image in retry.images.all()] == [f"{west.host}/shop/1.4/web:v1"]
    with pytest.raises(ValidationError, match="no failed images"):
        retry_failed(retry, COMMAND)


def test_run_again_does_what_was_asked_then_even_if_the_plan_is_gone(east, west):
    plan = add_plan(include="api")
    first = worked(start_plan(plan))
    plan.delete()
    newer = east.push("shop/1.4/api", "v1", images.image("built later"))
    again = worked(run_again(first, COMMAND))
    assert (again.origin_id, again.plan_name, again.images.count()) == (first.pk, "nightly", 1)
    assert west.digest("shop/1.4/api", "v1") == newer.digest


@pytest.mark.parametrize("kind", ["retry", "confirmed preview"])
def test_run_again_chooses_anew_where_the_digests_were_given(east, west, web, kind):
    if kind == "retry":
        first = worked(retry_failed(sync_release(), COMMAND))
    else:
        preview = start_preview(add_plan())
        first = worked(confirm(worked(preview), COMMAND))
    newer = east.push("shop/1.4/web", "v1", images.image("built later"))
    assert worked(run_again(first, COMMAND)).status == "succeeded"
    assert west.digest("shop/1.4/web", "v1") == newer.digest


@pytest.mark.parametrize("former", ["old", ""])
def test_a_tag_written_by_an_attempt_that_died_counts_as_copied(regions, former):
    run = start_release()
    chosen = Chosen("east.test/a:1", "west.test/a:1", "new")
    job_for(run).record([chosen, Moving(chosen.destination, former, "new")])
    job_for(run).record([chosen, Image(*chosen[:3], "new", "new", "unchanged", 0, "", "new")])
    assert run.images.values_list("outcome", "previous_digest").get() == ("copied", former)
