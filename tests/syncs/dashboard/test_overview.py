from datetime import timedelta

from django.utils import timezone

from syncs.dashboard import charts, overview
from syncs.models import SyncRun
from tests.site.setup import add_plan, add_region, start_release


def past_run(version, status, **fields):
    run = start_release(source_version=version)
    SyncRun.objects.filter(pk=run.pk).update(status=status, queue_entry=None, **fields)
    return run.pk


def test_an_empty_site_walks_a_newcomer_to_the_first_sync(signed_in):
    client = signed_in("Administrator")
    assert "Add the registry that holds your images" in client.get("/").text
    assert '"/admin/' not in signed_in("Viewer").get("/").text
    add_region("east"), add_region("west")
    assert client.get("/").context["steps"] == {
        "source": True,
        "destination": True,
        "tested": False,
    }
    run = start_release()
    page = client.get("/").text
    assert "Your first sync" not in page
    assert run.get_absolute_url() in page


def test_days_are_counted_by_the_viewer_s_calendar(regions):
    with timezone.override("Asia/Shanghai"):
        midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
        past_run("1", "succeeded", created_at=midnight, bytes_sent=5, bytes_saved=50)
        past_run("1", "failed", created_at=midnight - timedelta(seconds=1), bytes_sent=7)
        *_, yesterday, today = overview.recent_days()
    assert today == overview.Day(midnight.date(), succeeded=1, sent=5, saved=50)
    assert yesterday == overview.Day(midnight.date() - timedelta(1), failed=1, sent=7)


def test_bars_are_stacked_to_a_round_scale():
    chart = charts.stacked("Runs", ("a", "b"), [(timezone.localdate(), 10, 25)], "{:.0f}".format)
    assert chart.grid == [(130, "0"), (70, "20"), (10, "40")]
    assert chart.bars[0].parts == [(100, 30), (25, 75)]


def test_the_next_schedules_come_soonest_first_in_the_viewer_s_zone(regions, signed_in):
    add_plan("a yearly", schedule="30 0 1 1 *"), add_plan("often", schedule="* * * * *")
    client = signed_in("Operator")
    client.cookies["time_zone"] = "Asia/Tokyo"
    page = client.get("/")
    assert [plan.name for plan in page.context["plans"]] == ["often", "a yearly"]
    assert "09:30:00 JST" in page.text


def test_viewers_are_not_shown_the_workers(signed_in):
    assert 'id="health"' in signed_in("Auditor").get("/").text
    assert 'id="health"' not in signed_in("Viewer").get("/").text
