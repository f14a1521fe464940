from datetime import timedelta

import pytest
from django.utils import timezone

from portal.audit.models import AuditEntry
from portal.jobs.models import OutputLine, TaskRun
from syncs.history.pruning import prune
from syncs.history.totals import sync_totals
from syncs.models import ImageResult, SyncRun, TagChange
from tests.site.setup import add_plan, start_preview, start_release, sync_release, worked
from tests.syncs.shipping import build, ship, verify

LATER = timezone.now() + timedelta(days=32)


@pytest.fixture
def keep_a_month(settings):
    settings.KEEP_OUTPUT_DAYS = 30


def test_by_default_all_is_kept(east, west):
    sync_release(), sync_release()
    prune(LATER + timedelta(days=9000))
    assert (TaskRun.objects.count(), TaskRun.objects.filter(lines=None).count()) == (2, 0)


def test_output_and_idle_runs_go_and_the_record_of_tags_stays(east, west, keep_a_month, signed_in):
    kept = [sync_release(), ship(east, "new")]
    sync_release(), worked(start_preview(add_plan())), verify()
    build(west, "theirs")
    kept += [verify(), sync_release(source_version="nothing"), start_release()]
    prune()
    assert not AuditEntry.objects.filter(action="prune").exists()
    changes = TagChange.objects.count()
    prune(LATER), prune(LATER)
    assert list(TaskRun.objects.order_by("pk").values_list("pk", flat=True)) == [r.pk for r in kept]
    assert (OutputLine.objects.count(), TagChange.objects.count()) == (0, changes)
    assert ImageResult.objects.filter(outcome="copied").count() == 4
    assert AuditEntry.objects.get(action="prune").details["runs"] == 3
    assert "removed because of its age" in signed_in("Viewer").get(kept[0].get_absolute_url()).text


def test_a_long_log_goes_in_small_steps(east, west, keep_a_month, monkeypatch):
    monkeypatch.setattr("syncs.history.pruning.ROWS_A_STEP", 3)
    monkeypatch.setattr("syncs.history.pruning.SECONDS_A_MINUTE", 0)
    lines = sync_release().line_count
    prune(LATER)
    assert OutputLine.objects.count() == lines - 3


def test_the_counters_of_the_metrics_do_not_go_down(east, west, keep_a_month):
    sync_release(), sync_release(), sync_release()
    before = sync_totals()
    prune(LATER)
    assert (SyncRun.objects.count(), before["runs succeeded"]) == (1, 3)
    assert +sync_totals() == pytest.approx(+before)
