"""A choice made earlier never replaces what it did not see, and the record stays true."""

import pytest

from portal.jobs.kinds import job_for
from portal.jobs.models import TaskRun
from portal.jobs.pages import cancel_as
from syncs.models import Region, Registry, SyncRun
from syncs.releases.checks import confirm_regions, start_check
from syncs.runs.follow_ups import confirm, retry_failed, run_again
from tests.site.setup import (
    COMMAND,
    RELEASE,
    add_plan,
    make_user,
    start_plan,
    start_preview,
    start_release,
    sync_release,
    work,
    worked,
)
from tests.syncs.shipping import API, build, result, ship, states, tag
from tool.protocol.events import Chosen, Moving, Selected

NOWHERE = "127.0.0.1:1"


def west_registry():
    return Registry.objects.filter(region__name="west")


def moved_to(host):
    registry = west_registry().get()
    registry.host = registry.credential.host = host
    registry.credential.save(), registry.save()


@pytest.mark.parametrize("was_down", [False, True])
def test_a_confirmed_preview_leaves_what_a_later_sync_wrote(east, west, was_down):
    sync_release()
    moved_to(NOWHERE if was_down else west.host)
    preview = worked(start_preview(add_plan()))
    moved_to(west.host)
    later = ship(east, "new")
    run = worked(confirm(preview, COMMAND))
    assert (run.status, run.failed, run.unchanged) == ("failed", 1, 2)
    assert f"Run {later.pk}, started by command, set it." in result(run).error
    assert west.digest(API, "v1") == later.build.digest


def test_a_preview_of_a_registry_that_was_down_expects_what_the_inventory_held(east, west):
    sync_release()
    new = build(east, "new")
    moved_to(NOWHERE)
    preview = worked(start_preview(add_plan()))
    moved_to(west.host)
    assert worked(confirm(preview, COMMAND)).status == "succeeded"
    assert west.digest(API, "v1") == new.digest


def test_a_missing_tag_that_was_pushed_directly_is_a_conflict_from_outside(east, west):
    preview = worked(start_preview(add_plan()))
    theirs = build(west, "theirs")
    run = worked(confirm(preview, COMMAND))
    assert "the change came from outside" in result(run).error
    assert (west.digest(API, "v1"), run.copied) == (theirs.digest, 2)


def test_run_numbers_decide_nothing(east, west):
    waiting = start_release()
    check = start_check(Registry.objects.get(region__name="east"), "shop/1.4", COMMAND)
    work("short")
    new = build(east, "new")
    check.refresh_from_db()
    assert worked(waiting).pk < check.pk
    assert result(worked(confirm_regions(check, ["west"], COMMAND))).cause == "conflict"
    assert west.digest(API, "v1") == new.digest


def interrupted(east, west, *more):
    """A sync as the database has it after its tool chose api:v1 and was then killed."""
    run, old = start_release(), east.release[API].digest
    chosen = Chosen(f"{east.host}/{API}:v1", f"{west.host}/{API}:v1", old)
    moving = [Moving(chosen.destination, previous, old) for previous in more]
    job_for(run).record([chosen, Selected(1, ""), *moving])
    return run


@pytest.mark.parametrize("seen", [(), ("",)])
def test_a_run_resumed_from_a_backup_leaves_what_was_written_since(east, west, seen):
    run = interrupted(east, west, *seen)
    new = build(west, "written by a sync that the backup does not know")
    assert (worked(run).status, west.digest(API, "v1")) == ("failed", new.digest)


def test_a_resumed_run_replaces_what_it_had_seen(east, west):
    theirs = build(west, "there before")
    run = worked(interrupted(east, west, theirs.digest))
    assert (run.status, result(run).previous_digest) == ("succeeded", theirs.digest)


@pytest.mark.parametrize(("written", "outcome"), [(True, "copied"), (False, "skipped")])
def test_a_write_that_nobody_saw_end_is_settled_by_reading(east, west, written, outcome):
    run = interrupted(east, west, "")
    if written:
        west.push(API, "v1", east.release[API])
    cancel_as(make_user("Operator"), run)
    assert (result(run).outcome, states()) == ("unsettled", {"api:v1": "unreachable"})
    assert (worked(run).copied, run.unsettled, result(run).outcome) == (written, 0, outcome)
    assert states() == ({"api:v1": "in_place"} if written else {})
    assert tag().run_id == (run.pk if written else None)


def test_the_next_sync_settles_a_write_too(east, west):
    run = interrupted(east, west, "")
    west.push(API, "v1", east.release[API])
    cancel_as(make_user("Operator"), run)
    later = start_release()
    work("sync")
    assert (result(run).outcome, result(later).outcome) == ("copied", "unchanged")
    assert tag().run_id == run.pk


def test_a_fresh_sync_mirrors_and_says_when_the_digest_was_not_ours(east, west, signed_in):
    sync_release()
    assert "not put there" not in ship(east, "ours").message
    build(west, "theirs")
    run = sync_release()
    assert run.message.endswith("Replaced 1 digest that Transship had not put there.")
    assert "not put there by Transship" in signed_in("Viewer").get(run.get_absolute_url()).text


def test_a_retry_goes_to_the_registry_as_it_is_now(east, west):
    moved_to(NOWHERE)
    first = sync_release()
    moved_to(west.host)
    Region.objects.filter(name="west").update(name="pacific")
    for run in (retry_failed(first, COMMAND), run_again(first, COMMAND)):
        assert (worked(run).status, run.title) == ("succeeded", "shop/1.4 from east to pacific")
        assert set(run.results().values_list("destination_region", flat=True)) == {"pacific"}
        assert set(run.regions.values_list("name", flat=True)) == {"east", "pacific"}


def test_a_failure_s_page_offers_the_plan_once_that_is_corrected(east, west, signed_in):
    plan, client = add_plan(path="shop/1.3"), signed_in("Operator")
    run = worked(start_plan(plan))
    assert "as it is now" not in client.get(run.get_absolute_url()).text
    plan.source_path = "shop/1.4"
    plan.save()
    assert "Sync the plan as it is now" in client.get(run.get_absolute_url()).text
    client.post(f"/runs/{run.pk}/repeat/", {"plan": ""})
    assert worked(SyncRun.objects.latest("pk")).copied == 3


def test_a_retry_of_an_image_that_was_rebuilt_names_that_and_offers_to_run_again(
    east, west, signed_in
):
    moved_to(NOWHERE)
    first = sync_release()
    moved_to(west.host)
    build(east, "rebuilt")
    east.delete_manifest(API, east.release[API].digest)
    retry = worked(retry_failed(first, COMMAND))
    assert "The source no longer has" in result(retry).error
    page = signed_in("Operator").get(retry.get_absolute_url()).text
    assert 'primary">Run again' in page
    assert 'name="failed"' not in page


def test_a_used_button_says_what_became_of_it(east, west, signed_in):
    client = signed_in("Operator")
    moved_to(NOWHERE)
    failed, preview = sync_release(), worked(start_preview(add_plan()))
    for run, action, data, said in (
        (failed, "repeat", {"failed": ""}, "was retried already"),
        (preview, "confirm", {}, "was confirmed already"),
    ):
        url = client.post(f"/runs/{run.pk}/{action}/", data).url
        again = client.post(f"/runs/{run.pk}/{action}/", data, follow=True)
        assert (again.request["PATH_INFO"], said in again.text) == (url, True)
        page = client.get(run.get_absolute_url()).text
        assert f'href="{url}"' in page
        assert 'name="failed"' not in page
        assert "/confirm/" not in page


def test_the_api_previews_and_confirms(east, west, api):
    call = api("Operator")
    body = RELEASE | {"dry_run": True, "taskid": "7"}
    url = f"runs/{call('syncs', body).json()['id']}"
    assert call(f"{url}/confirm", {}).status_code == 422
    work()
    preview = call(url).json()
    assert (preview["kind"], preview["outcomes"]["new"], west.tags(API)) == ("preview", 3, [])
    assert preview["age"] >= 0
    assert call("syncs", body).json()["id"] == preview["id"]
    assert len(call(f"{url}/images?outcome=new").json()["results"]) == 3
    assert call(f"{url}/output").json()["done"]
    assert api("Viewer")(url).status_code == 403
    reply = call(f"{url}/confirm", {})
    assert (reply.status_code, reply.json()["follows_id"]) == (202, preview["id"])
    assert call(f"{url}/confirm", {}).json()["id"] == reply.json()["id"]
    assert call(f"runs/{reply.json()['id']}/confirm", {}).status_code == 422
    assert worked(TaskRun.objects.get(pk=reply.json()["id"])).status == "succeeded"
