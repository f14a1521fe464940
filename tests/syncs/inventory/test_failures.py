"""The Overview lists a failure while its images are not in place."""

from portal.audit.models import AuditEntry
from syncs.dashboard.overview import open_failures
from syncs.models import Registry, SyncPlan
from tests.site.setup import add_plan, start_plan, sync_release, worked
from tests.syncs.shipping import API, build


def listed():
    return [run.pk for run in open_failures(None)]


def break_api(east):
    east.delete_blob(API, build(east, "broken").blobs[-1].digest)


def test_a_success_that_left_the_image_out_mends_nothing(east, west):
    break_api(east)
    plan = add_plan()
    worked(start_plan(plan))
    failed = worked(start_plan(plan))
    SyncPlan.objects.update(exclude="api")
    assert worked(start_plan(SyncPlan.objects.get())).status == "succeeded"
    assert listed() == [failed.pk]


def test_any_sync_that_puts_the_image_in_place_mends_it(east, west):
    break_api(east)
    failed = worked(start_plan(add_plan()))
    assert listed() == [failed.pk]
    build(east, "mended")
    sync_release()
    assert listed() == []


def test_a_sync_that_could_not_select_is_mended_by_one_that_covers_its_path(east, west):
    Registry.objects.filter(host=east.host).update(skip_verify=True)  # its credential is refused
    failed = sync_release()
    Registry.objects.update(skip_verify=False)
    worked(start_plan(add_plan(repositories="api")))
    assert listed() == [failed.pk]
    sync_release()
    assert listed() == []


def test_all_are_counted_and_each_can_be_dismissed(regions, signed_in):
    Registry.objects.filter(region__name="east").update(host="oci:east")
    Registry.objects.filter(region__name="west").update(host="oci:west")
    runs = [sync_release(source_version=str(number)) for number in range(9)]
    client = signed_in("Operator")
    assert "9 failed syncs" in client.get("/").text
    assert runs[0].get_absolute_url() in client.get("/?page=2").text
    for _ in range(2):
        client.post(f"/runs/{runs[3].pk}/dismiss/")
    assert listed() == [run.pk for run in reversed(runs) if run is not runs[3]]
    assert AuditEntry.objects.get(action="dismiss").actor == "operator"
