from datetime import timedelta
from importlib import import_module
from itertools import combinations

import pytest
from django.apps import apps

from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from syncs.history.filters import RunFilter
from syncs.models import Region, Registry, RunRegion
from syncs.runs.submit import submit
from tests.portal.jobs.scripts import submit_script
from tests.site.setup import add_plan, add_region, make_user, start_release
from tests.syncs.history.records import NOON, add_run, link, listed

WANTED = {"status": "failed", "plan": "Nightly", "actor": "ann", "trigger": "api"}
STORED = {name.replace("plan", "plan_name"): value for name, value in WANTED.items()}


def test_any_two_filters_find_just_the_runs_that_meet_both(signed_in):
    client = signed_in("Viewer")
    query = WANTED | {"region": "north", "start": "2026-03-10", "end": "2026-03-10"}
    others = {
        "status": {"status": "succeeded"},
        "plan": {"plan_name": "Weekly"},
        "actor": {"actor": "bob"},
        "trigger": {"trigger": "schedule"},
        "region": {"regions": ["east", "west"]},
        "end": {"created_at": NOON + timedelta(hours=12)},
        "start": {"created_at": NOON - timedelta(hours=12, microseconds=1)},
    }
    usual = STORED | {"regions": ["east", "north"]}
    odd_in = {name: add_run(**usual | change).pk for name, change in others.items()}
    for pair in combinations(query, 2):
        asked = {name: query[name] for name in pair}
        expected = sorted((pk for name, pk in odd_in.items() if name not in pair), reverse=True)
        assert listed(client.get("/runs/", asked)) == expected, pair
        form = RunFilter(asked)
        assert form.is_valid()
        assert sorted(form.rows().values_list("pk", flat=True), reverse=True) == expected


@pytest.mark.parametrize("upgraded", [False, True])
def test_from_and_to_are_asked_apart(regions, signed_in, api, upgraded):
    add_region("northwest")
    out, back, within = (
        start_release(dst_region="northwest west").pk,
        start_release(source_region="west", dst_region="east northwest").pk,
        start_release(dst_region="east", dst_version="2").pk,
    )
    if upgraded:
        RunRegion.objects.update(written="")
        import_module("syncs.migrations.0006_runs_by_direction").mark_destinations(apps, None)
    client, call = signed_in("Viewer"), api("Operator")
    for query, runs in {
        "from_region=east": [within, out],
        "to_region=East": [within, back],
        "to_region=west": [out],
        "from_region=west&to_region=northwest": [back],
        "region=west": [back, out],
    }.items():
        assert listed(client.get(f"/runs/?{query}")) == runs
        assert [run["id"] for run in call(f"runs?{query}").json()["results"]] == runs
    assert call("runs?region=east&to_region=west").status_code == 422


def test_names_are_found_as_people_type_them(signed_in):
    run = add_run(**STORED)
    typed = {"plan": " nightly ", "actor": "ANN", "status": "Failed", "region": "East"}
    assert listed(signed_in("Viewer").get("/runs/", typed)) == [run.pk]


def test_days_are_those_of_the_viewer(signed_in):
    run, client = add_run(created_at=NOON + timedelta(hours=5)), signed_in("Viewer")
    assert listed(client.get("/runs/?start=2026-03-11")) == []
    client.cookies["time_zone"] = "Asia/Shanghai"
    assert listed(client.get("/runs/?start=2026-03-11")) == [run.pk]


@pytest.mark.parametrize(
    "url",
    ["/runs/", "/runs/?region=west", "/runs/?status=succeeded", "/admin/jobs/taskrun/?kind=sync"],
)
def test_pages_lead_through_every_run_once_and_back(signed_in, url):
    client = signed_in("Auditor")
    runs = [add_run().pk for _ in range(120)][::-1]
    pages = [client.get(url)]
    add_run()  # one that arrives meanwhile shifts nothing
    while older := link(pages[-1], "next"):
        pages.append(client.get(older))
    assert [listed(page) for page in pages] == [runs[:50], runs[50:100], runs[100:]]
    assert listed(client.get(link(pages[2], "prev"))) == runs[50:100]


def test_other_kinds_of_job_are_not_listed(signed_in):
    submit_script()
    assert listed(signed_in("Viewer").get("/runs/")) == []


def test_the_admin_hides_other_people_s_exports(signed_in, api):
    export = api("Viewer")("exports", {"log_type": "runs", "format": "csv"}).json()["id"]
    auditor, administrator = signed_in("Auditor"), signed_in("Administrator")
    for query in ("", "?kind=export", f"?q={export}", "?q=viewer", "?q=csv"):
        assert listed(auditor.get(f"/admin/jobs/taskrun/{query}")) == []
        assert listed(administrator.get(f"/admin/jobs/taskrun/{query}")) == [export]


def test_runs_outlive_their_plan_region_and_user(regions, signed_in):
    plan, user = add_plan(tags="v1.*", platforms="linux/arm64"), make_user("Operator", "ann")
    runs = submit([plan.request()] * 200, Caller(user, Trigger.ADMIN))
    plan.tags = "v2.*"
    plan.save()
    for thing in (plan, user, Registry.objects.all(), Region.objects.all()):
        thing.delete()
    form = RunFilter({"plan": "nightly", "actor": "ann", "region": "west"})
    assert form.is_valid()
    assert form.rows().count() == 200
    page = signed_in("Viewer").get(runs[0].get_absolute_url()).text
    for fact in ("by ann", "Matching v1.*", "linux/arm64", "east → west", "west.test/shop/1.4"):
        assert fact in page


@pytest.mark.parametrize(
    ("kind", "words"), [("retry", "A retry of"), ("confirm", "the preview in")]
)
def test_a_run_says_which_run_chose_its_images(signed_in, kind, words):
    first = add_run()
    run = add_run(request=first.request | {"follows": {"run_id": first.pk, "relation": kind}})
    request = signed_in("Viewer").get(run.get_absolute_url()).text.partition('id="request"')[2]
    assert words in request
    assert f'href="/runs/{first.pk}/"' in request
