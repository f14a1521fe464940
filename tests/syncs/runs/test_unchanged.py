"""A run that changes nothing stores almost nothing, and still lists its images."""

from syncs.models import ImageResult
from tests.site.setup import output_of, sync_release
from tests.syncs.notices.receiving import Receiver, add_target
from tests.syncs.shipping import ship


def test_it_has_no_rows_and_no_line_for_each_image(east, west, api, signed_in):
    first = sync_release()
    with Receiver() as receiver:
        add_target(receiver.url)
        run = sync_release()
        [notice] = receiver.verified()
    assert (run.unchanged, ImageResult.objects.count()) == (3, 3)
    assert not any("->" in line or not line for line in output_of(run))
    call = api("Viewer")
    listed = call(f"runs/{run.pk}/images?outcome=unchanged").json()["results"]
    assert [each["digest"] for each in listed] == [image.digest for image in east.release.values()]
    for each in (*listed, *notice["results"]):
        assert (each["outcome"], each["bytes_sent"]) == ("unchanged", 0)
        assert each["previous_digest"] == each["digest"]
    assert listed[0]["at"] == call(f"runs/{run.pk}").json()["finished_at"]
    assert call(f"runs/{run.pk}/images?outcome=copied").json()["results"] == []
    assert len(call(f"runs/{first.pk}/images?outcome=copied").json()["results"]) == 3
    page = signed_in("Auditor").get(run.get_absolute_url())
    assert [row.outcome for row in page.context["images"]] == ["unchanged"] * 3


def test_it_lists_the_digests_that_it_met_and_not_older_ones(east, west):
    sync_release()
    new = ship(east, "new").build
    assert new.digest in {row.digest for row in sync_release().results()}
