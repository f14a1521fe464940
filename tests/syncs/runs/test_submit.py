"""The one way in."""

import pytest
from django.core.exceptions import PermissionDenied

from portal.jobs.callers import SYSTEM, Caller
from portal.jobs.models import TaskRun, Trigger
from syncs.callers import HOST_COMMAND, SCHEDULER
from syncs.models import Region, SyncRun
from syncs.models.request import Mode, SyncRequest
from syncs.notices.queueing import send_tests
from syncs.runs.submit import submit
from tests.site.setup import RELEASE, add_plan, add_region, start_plan


@pytest.mark.parametrize("caller", [SYSTEM, Caller(None, Trigger.COMMAND)])
@pytest.mark.parametrize("mode", Mode)
def test_having_no_user_allows_nothing(regions, caller, mode):
    with pytest.raises(PermissionDenied):
        submit([add_plan().request(mode=mode)], caller)
    assert not TaskRun.objects.exists()


@pytest.mark.parametrize("caller", [SCHEDULER, HOST_COMMAND])
def test_a_caller_with_no_user_may_do_only_what_is_listed(regions, caller):
    assert start_plan(add_plan(), caller).trigger == caller.trigger
    with pytest.raises(PermissionDenied, match=f"{caller.name} may not send test notices"):
        send_tests([], caller)


def test_a_request_is_stored_whole_and_names_every_route(regions):
    add_region("north")
    plan = add_plan(to=("west", "north"), repositories="api web", tags="v1 v2.*", deep=True)
    request = SyncRequest.of(SyncRun.objects.get(pk=start_plan(plan).pk))
    assert request == plan.request()
    assert [f"{source} {destination}" for source, destination in request.routes] == [
        f"east.test/shop/1.4/{name} {region}.test/shop/1.4/{name}"
        for name in ("api", "web")
        for region in ("west", "north")
    ]


def test_a_run_stays_its_plan_s_through_a_rename_and_keeps_the_old_name(regions, signed_in):
    plan = add_plan("before")
    run = start_plan(plan)
    plan.name = "after"
    plan.save()
    add_plan("before")
    page = signed_in("Operator").get("/admin/syncs/syncplan/")
    assert {each.name: each.last_id for each in page.context["cl"].result_list} == {
        "after": run.pk,
        "before": None,
    }
    assert SyncRun.objects.get().plan_name == "before"


def test_a_taskid_means_the_same_sync_after_a_rename_and_in_any_order(regions, api):
    add_region("north")
    call, body = api("Operator"), RELEASE | {"taskid": "7"}
    first = call("syncs", body | {"dst_region": ["west", "north"]}).json()["id"]
    Region.objects.filter(name="west").update(name="pacific")
    assert call("syncs", body | {"dst_region": ["north", "pacific"]}).json()["id"] == first
