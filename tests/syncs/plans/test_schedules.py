from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from portal.jobs.models import Cluster, TaskRun
from portal.ui.time_zones import clean_zone
from syncs import cron
from syncs.models import SyncPlan, SyncRun
from syncs.plans.schedules import fire_due
from tests.site.forms import send, url_of
from tests.site.setup import add_plan, add_region, finished, start_plan
from tests.support import images
from tests.support.waiting import wait_for

MINUTE = timedelta(minutes=1)


def firings(plan, start, minutes):
    """The times at which the plan starts a run, when the clock ticks each minute."""
    SyncPlan.objects.update(next_due=plan.first_time_after(start))
    times = []
    for now in (start + n * MINUTE for n in range(minutes)):
        fire_due(now)
        if SyncRun.objects.filter(status="waiting").update(status="succeeded"):
            times.append(f"{now:%H:%M}")
    return times


@pytest.mark.parametrize(
    ("day", "line", "times"),
    [
        ("2027-10-31", "30 2 * * *", ["00:30"]),  # 02:30 comes twice in Berlin
        ("2027-03-28", "30 2 * * *", ["01:00"]),  # 02:30 does not come
        ("2027-10-31", "30 * * * *", ["00:30", "01:30", "02:30"]),
    ],
)
def test_once_for_each_due_time_across_clock_changes(regions, day, line, times):
    plan = add_plan(schedule=line, time_zone="Europe/Berlin")
    assert firings(plan, datetime.fromisoformat(day).replace(tzinfo=UTC), 180) == times


def test_one_run_catches_up_after_downtime(regions):
    add_plan(schedule="* * * * *")
    later = timezone.now() + timedelta(days=3)
    fire_due(later), fire_due(later)
    assert SyncRun.objects.values_list("trigger", "status").get() == ("schedule", "waiting")
    assert later < SyncPlan.objects.get().next_due <= later + MINUTE


def test_a_full_queue_skips_visibly(regions, settings):
    settings.JOB_QUEUE_LIMIT = 1
    add_plan("a", schedule="* * * * *"), add_plan("b", schedule="* * * * *")
    fire_due(timezone.now() + MINUTE)
    assert SyncRun.objects.get(plan_name="b").message == "Skipped: the queue is full."


def test_editing_a_plan_moves_its_next_time_only_with_its_schedule(regions):
    plan = add_plan(schedule="0 0 1 1 *")
    missed = timezone.now() - MINUTE
    SyncPlan.objects.update(next_due=missed)
    plan.save()
    assert plan.next_due == missed
    plan.schedule = ""
    plan.save()
    assert SyncPlan.objects.get().next_due is None


def test_the_admin_shows_it_in_words_with_the_next_three_times(regions, signed_in):
    plan = add_plan(schedule="30 2 * * mon-fri", time_zone="Asia/Shanghai")
    page = signed_in("Operator").get(f"/admin/syncs/syncplan/{plan.pk}/change/").text
    assert "At 02:30 on Monday through Friday (Asia/Shanghai)" in page
    assert page.count("18:30:00 UTC") == 3


def test_the_form_names_the_site_s_zone_and_follows_what_is_typed(signed_in):
    client = signed_in("Operator")
    assert "Empty: UTC." in client.get("/admin/syncs/syncplan/add/").text
    shown = client.get("/admin/syncs/syncplan/next-times/", {"schedule": "5 4 * * *"}).text
    assert ("every day (UTC)" in shown, shown.count("04:05:00 UTC")) == (True, 3)
    assert "&lt;b&gt;" in client.get("/admin/syncs/syncplan/next-times/?schedule=<b>").text


@pytest.mark.parametrize(
    ("weekdays", "days"),
    [("sat-sun", "Sat Sun"), ("6-0", "Sat Sun"), ("wed,FRI-mon", "Mon Wed Fri Sat Sun")],
)
def test_weekdays_may_pass_the_end_of_the_week(weekdays, days):
    line, sunday = cron.clean_cron(f"0 0 * * {weekdays}"), datetime(2027, 1, 3, 12, tzinfo=UTC)
    times = cron.next_times(line, "UTC", sunday, len(days.split()))
    assert " ".join(f"{time:%a}" for time in times) == days
    assert "Sunday" in cron.in_words(line, "UTC")


def test_last_run_is_no_skipped_firing_and_outlasts_a_rename(regions, admin_client):
    plan = add_plan(schedule="* * * * *")
    run = start_plan(plan)
    fire_due(timezone.now() + MINUTE)
    assert SyncRun.objects.count() == 2
    send(admin_client, url_of(plan), name="renamed")
    assert f'href="{run.get_absolute_url()}"' in admin_client.get("/admin/syncs/syncplan/").text


def test_lines_and_zones_as_people_type_them():
    assert cron.clean_cron("  30  2 * * MON ") == "30 2 * * mon"
    assert cron.clean_cron("@Daily") == "0 0 * * *"
    assert clean_zone(" america/new york") == "America/New_York"


@pytest.mark.parametrize("line", ["61 * * * *", "* * * * * *", "daily", "0 0 30 2 *"])
def test_a_broken_line_is_refused(line):
    with pytest.raises(ValidationError, match="five fields"):
        cron.clean_cron(line)


def test_two_hosts_fire_a_due_plan_once(start_server, east, west):
    add_plan(schedule="0 0 1 1 *")
    SyncPlan.objects.update(next_due=timezone.now() - MINUTE)
    start_server("workers", "sync"), start_server("workers", "sync")
    wait_for(lambda: Cluster.objects.alive().count() == 2)
    assert finished(wait_for(SyncRun.objects.first)).status == "succeeded"
    assert SyncRun.objects.count() == 1


def test_a_slow_plan_that_fires_each_minute_neither_overlaps_nor_piles_up(
    start_server, east, start_registry
):
    east.push("shop/1.4/big", "v1", images.image("big", [images.layer("big", 3_000_000)]))
    add_region("west", start_registry(), bandwidth="1 MB")
    plan = add_plan(schedule="0 0 1 1 *")
    start_server("workers", "sync")

    def fire(minute):
        SyncPlan.objects.update(next_due=datetime(2020, 1, 1, 0, minute, tzinfo=UTC))
        fire_due()

    fire(0)
    wait_for(TaskRun.objects.filter(status="running").exists)
    for minute in (1, 2, 3):
        fire(minute)
    start_plan(plan), start_plan(plan)
    runs = [finished(run) for run in SyncRun.objects.order_by("pk")]
    skipped = f"Skipped: run {runs[1].pk} of this plan is still waiting."
    assert [run.message for run in runs[2:4]] == [skipped, skipped]
    ran = [run for run in runs if run.status == "succeeded"]
    assert [run.trigger for run in ran] == ["schedule", "schedule", "command", "command"]
    assert all(a.finished_at <= b.started_at for a, b in pairwise(ran))
