"""A site that the released version made keeps working under this one. Runs with --installed.

The tests use only the command, the API and the pages, and may run in any order. Each database's
site is built once for each process, so run them without xdist.
"""

import hashlib
import json
import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from tests.site.postgres import Postgres
from tests.site.server import TRANSSHIP
from tests.support import images
from tests.support.registry import DockerRegistry
from tests.support.waiting import wait_for
from tests.upgrade import released
from tests.upgrade.site import PATIENCE, Receiver, Site, text_of


@pytest.fixture(scope="session")
def released_command(tmp_path_factory):
    return released.install(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, released_command, tmp_path_factory):
    """The upgraded site, with its `regions`, its webhook's `receiver`, and `old` from make_site."""
    folder = tmp_path_factory.mktemp(request.param)
    with ExitStack() as stack:
        url = None
        if request.param == "postgresql":
            url = f"postgres://postgres@127.0.0.1:{stack.enter_context(Postgres()).port}/postgres"
        site = Site(folder, url)
        site.receiver = stack.enter_context(Receiver())
        site.regions = SimpleNamespace(
            east=stack.enter_context(DockerRegistry(folder / "east", tls=True, auth="token")),
            west=stack.enter_context(DockerRegistry(folder / "west", auth="basic")),
            north=stack.enter_context(DockerRegistry(folder / "north")),
        )
        site.old = released.make_site(site, released_command, site.regions, site.receiver)
        site.receiver.status = 200
        stack.enter_context(site.serving(TRANSSHIP, "current.log"))
        for lane in ("sync", "export", "short"):
            site.post(f"/workers/{lane}/", action="resume")
        yield site


@pytest.fixture
def ids(site):
    return site.old.ids


def assert_arrived(site, product, region="west"):
    """The region has the product's images as they were first pushed, wherever tags moved since."""
    for repository in (f"{product}/1.0/api", f"{product}/1.0/web"):
        digest = site.old.images[repository].digest
        getattr(site.regions, region).assert_whole(repository, "v1", digest)


def as_known_to(old, new):
    """`new` without the keys that `old` lacks, since the API may gain fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_known_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [as_known_to(*pair) for pair in zip(old, new, strict=True)]
    return new


def test_the_token_and_the_session_are_accepted(site):
    assert site.api("runs")["results"]
    assert "ann" in text_of(site.page("/runs/")).split()


def test_the_password_is_accepted(site):
    site.post("/login/", username="ann", password=released.PASSWORD)


def test_plans_are_unchanged(site):
    old = [plan | {"next_due": None} for plan in site.old.plans]
    new = [plan | {"next_due": None} for plan in site.api("plans")["results"]]
    assert as_known_to(old, new) == old


def test_finished_runs_are_unchanged(site, ids):
    for name in ("plan", "keyed", "scheduled", "moved a tag", "failed", "failed too", "retry"):
        old = site.old.records[ids[name]]
        assert as_known_to(old, site.record(ids[name])) == old, name
    assert any(image["previous_digest"] for image in site.record(ids["moved a tag"])["images"])


def test_every_run_is_listed_under_its_old_identity(site):
    listed = {run["id"]: run for run in site.api("runs?page_size=100")["results"]}
    for run_id, old in site.old.records.items():
        for key in ("title", "plan", "taskid", "actor", "trigger", "origin_id", "created_at"):
            assert listed[run_id][key] == old["run"][key], (run_id, key)


@pytest.mark.parametrize("query", ["plan=shop+everywhere", "plan=shop+everywhere&region=north"])
def test_filters_find_old_runs(site, ids, query):
    found = [run["id"] for run in site.api(f"runs?{query}")["results"]]
    assert found == [ids["moved a tag"], ids["plan"]]


def test_every_page_still_shows_what_its_run_was_asked_to_do(site):
    for run_id, old in site.old.pages.items():
        new = site.page(f"/runs/{run_id}/")
        assert text_of(re.search(r"<h1>.*?</h1>", old, re.S)[0]) in text_of(new), run_id
        section = r'id="request".*?</section>'
        if asked := re.search(section, old, re.S):
            shown = re.search(section, new, re.S)[0]
            for _, fact in re.findall(r"<(td|dd|a)\b[^>]*>(.*?)</\1>", asked[0], re.S):
                assert text_of(fact) in text_of(shown), run_id
        else:
            assert run_id not in site.old.records


def test_the_killed_run_resumes_with_the_digests_that_it_chose(site, ids):
    run = site.finished(ids["running"])
    assert run["attempts"] > 1
    assert run["images"] == {"copied": 2, "unchanged": 0, "failed": 0}
    assert_arrived(site, "running", "north")
    earlier = site.old.records[run["id"]]["output"]
    assert as_known_to(earlier, site.record(run["id"])["output"][: len(earlier)]) == earlier


@pytest.mark.parametrize(
    ("name", "product"),
    [("waiting", "waiting"), ("waiting confirmation", "confirmed"), ("waiting retry", "retried")],
)
def test_a_waiting_run_finishes(site, ids, name, product):
    assert site.old.records[ids[name]]["run"]["status"] == "waiting"
    site.finished(ids[name])
    assert_arrived(site, product)


def test_the_same_taskid_gives_the_same_run(site, ids):
    assert site.api("syncs", released.release("keyed", taskid="build-812"))["id"] == ids["keyed"]


def test_a_preview_can_be_confirmed(site, ids):
    site.finished(site.start(f"/runs/{ids['preview']}/confirm/"))
    assert_arrived(site, "previewed")


def test_a_confirmed_preview_gives_its_existing_run(site, ids):
    latest = site.api("runs")["results"][0]["id"]
    assert site.start(f"/runs/{ids['confirmed preview']}/confirm/") == ids["waiting confirmation"]
    assert site.api("runs")["results"][0]["id"] == latest


def test_what_a_release_check_found_missing_can_be_synced(site, ids):
    assert site.sql("SELECT count(*) FROM syncs_releaseline WHERE is_behind") != [(0,)]
    site.finished(
        site.start(f"/runs/{ids['check']}/confirm/", picked="", regions=["west", "north"])
    )
    assert_arrived(site, "checked", "west")
    assert_arrived(site, "checked", "north")


def test_a_failed_run_can_be_retried_and_run_again(site, ids):
    retry = site.finished(site.api(f"runs/{ids['retry']}/retry", {})["id"])
    assert retry["images"] == {"copied": 1, "unchanged": 0, "failed": 0}
    assert_arrived(site, "failed")
    again = site.finished(site.api(f"runs/{ids['failed']}/again", {})["id"])
    assert again["images"] == {"copied": 1, "unchanged": 1, "failed": 0}
    site.regions.west.assert_whole("failed/1.0/web", "v1", images.image("failed moved").digest)
    assert retry["origin_id"] == again["origin_id"] == ids["failed"]


def test_the_export_downloads_with_its_checksum(site, ids):
    old = site.old.export
    assert as_known_to(old, site.api(f"exports/{ids['export']}")) == old
    content = site.api_reply(f"exports/{ids['export']}/download").content
    assert hashlib.sha256(content).hexdigest() == old["sha256"]
    assert old["title"] in site.page(f"/exports/{ids['export']}/")


def test_the_waiting_export_keeps_the_filter_of_the_admins_list(site, ids):
    site.finished(ids["waiting export"], kind="exports")
    lines = site.api_reply(f"exports/{ids['waiting export']}/download").text.splitlines()
    assert sorted(json.loads(line)["destination"] for line in lines) == [
        f"{site.regions.west.host}/keyed/1.0/{name}:v1" for name in ("api", "web")
    ]


def test_the_notice_is_delivered(site, ids):
    headers, body = wait_for(lambda: site.receiver.accepted, PATIENCE)[0]
    notice = Webhook(released.WEBHOOK_SECRET).verify(body, headers)
    assert (notice["id"], notice["status"]) == (ids["retry"], "failed")
    assert headers["webhook-id"] == site.receiver.refused[0][0]["webhook-id"]


def test_the_schedule_still_fires(site):
    image = site.regions.east.push("nightly/1.0/web", "v1", images.image("tonight"))
    assert site.finished(site.fire_schedule())["plan"] == "nightly"
    site.regions.west.assert_whole("nightly/1.0/web", "v1", image.digest)
    assert site.sql("SELECT func FROM django_q_schedule") == [("portal.jobs.periodic.run_all",)]


def test_the_list_of_plans_shows_the_last_run(site, ids):
    rows = re.findall(r"<tr\b.*?</tr>", site.page("/admin/syncs/syncplan/"), re.S)
    [row] = [row for row in rows if "shop everywhere" in row]
    assert f'href="/runs/{ids["moved a tag"]}/"' in row


def test_the_inventory_is_built_from_history(site, ids):
    moved = site.old.records[ids["moved a tag"]]["images"]
    image = next(each for each in moved if each["previous_digest"] not in ("", each["digest"]))
    [tag] = site.api(f"tags?q={image['destination']}")["results"]
    assert (tag["digest"], tag["run_id"]) == (image["digest"], ids["moved a tag"])
    timeline = site.api(f"tags/{tag['id']}/timeline")["results"]
    assert [each["digest"] for each in timeline] == [image["digest"], image["previous_digest"]]
    assert "cannot be traced" in site.page(f"/trace/?q={image['digest']}")


def test_the_regions_match_the_inventory_and_an_old_run_can_be_undone(site, ids):
    for region in ("west", "north"):
        run = site.finished(site.api(f"regions/{region}/verify", {})["id"])
        assert run["outcomes"].keys() == {"in_place"}
    preview = site.finished(site.api(f"runs/{ids['moved a tag']}/undo", {"dry_run": True})["id"])
    assert preview["outcomes"].keys() == {"changed"}
