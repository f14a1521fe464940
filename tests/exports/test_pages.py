"""The export form, and Export on the lists."""

import pytest

from exports.models import Export
from exports.selection import matching_rows
from portal.audit.models import AuditEntry
from portal.jobs.models import TaskRun
from tests.exports.making import add_run, start, work_exports
from tests.site.forms import send
from tests.site.setup import HTMX, act
from tests.syncs.history.records import add_image


def exported():
    return set(matching_rows(Export.objects.get()))


def test_a_reversed_range_is_said_at_its_field(signed_in):
    form = {"log_type": "runs", "format": "csv", "start": "2025-03-11", "end": "2025-03-10"}
    reply = signed_in("Viewer").post("/exports/", form)
    assert "before it starts" in reply.context["form"].errors["end"][0]
    assert not Export.objects.exists()


def test_the_viewer_s_time_zone_is_offered_and_used(signed_in):
    client = signed_in("Viewer")
    client.cookies["time_zone"] = "Asia/Shanghai"
    assert '"Asia/Shanghai" selected' in client.get("/exports/").text
    client.post("/exports/", {"log_type": "runs", "format": "csv"})
    assert Export.objects.get().time_zone == "Asia/Shanghai"


def test_the_page_polls_until_the_file_is_ready(transactional_db, signed_in):
    client = signed_in("Viewer")
    url = start(client.user).get_absolute_url()
    waiting = client.get(url, headers=HTMX)
    assert (waiting.status_code, "download.js" in waiting.text) == (200, False)
    assert "No worker of the export lane is alive" in waiting.text
    work_exports()
    ready = client.get(url, headers=HTMX)
    assert (ready.status_code, "download.js" in ready.text) == (286, True)


def test_a_list_s_filter_narrows_the_export(signed_in):
    failed, _ = add_run(status="failed"), add_run()
    form = {"log_type": "runs", "format": "csv", "status": "failed", "before": "7"}
    signed_in("Viewer").post("/exports/", form)
    assert exported() == {failed}
    assert Export.objects.get().title == "Runs, status failed (CSV)"


def test_a_selection_is_exported_even_if_it_no_longer_matches(signed_in):
    first, _, third = add_run(), add_run(), add_run()
    form = {"log_type": "runs", "format": "csv", "status": "running", "ids": [first.pk, third.pk]}
    signed_in("Viewer").post("/exports/", form)
    assert exported() == {first, third}


@pytest.mark.parametrize("across", [False, True])
def test_the_admin_exports_the_ticked_rows_or_all_that_it_lists(signed_in, across):
    run = add_run()
    failed = [add_image(run, name, outcome="failed") for name in ("api", "web")]
    add_image(run, "cart")
    client = signed_in("Auditor")
    reply = act(client, "export_csv", failed[0], query="?outcome=failed", select_across=int(across))
    assert reply.url == Export.objects.get().get_absolute_url()
    assert exported() == set(failed if across else failed[:1])


def test_the_admin_s_list_of_all_jobs_exports_its_syncs(transactional_db, signed_in):
    client = signed_in("Administrator")
    found, _ = add_run(actor="administrator"), add_run()
    action = {"action": "export_jsonl", "_selected_action": found.pk, "select_across": 1}
    client.post("/admin/jobs/taskrun/?q=administrator", action)
    work_exports()
    assert (Export.objects.get().rows, exported()) == (1, {found})


def test_a_corrected_range_keeps_the_list_s_filters_and_the_zone(signed_in):
    failed, _ = add_run(status="failed"), add_run()
    client = signed_in("Viewer")
    client.cookies["time_zone"] = "Asia/Calcutta"  # the old name, which browsers report
    page = send(client, "/runs/?status=failed&start=2026-03-11&end=2026-03-01", "export")
    assert "before it starts" in page.text
    send(client, page, "new-export", start="2026-03-01", end="2026-03-11")
    assert (exported(), Export.objects.get().time_zone) == ({failed}, "Asia/Calcutta")


def test_a_corrected_range_keeps_the_ticks(signed_in):
    ticked, _ = add_run(), add_run()
    client = signed_in("Viewer")
    page = send(client, "/runs/?start=2026-03-11&end=2026-03-01", "export", ids=ticked.pk)
    send(client, page, "new-export", start="", end="")
    assert exported() == {ticked}


def test_a_date_in_another_spelling_fills_its_box(signed_in):
    assert (
        'name="start" value="2026-12-25"'
        in signed_in("Viewer").get("/runs/?start=25 Dec 2026").text
    )


def test_jobs_that_are_not_syncs_are_not_dropped_in_silence(signed_in):
    client = signed_in("Administrator")
    other, sync = (TaskRun.objects.get(pk=run.pk) for run in (start(client.user), add_run()))
    assert "none of these is one" in client.get(act(client, "export_csv", other).url).text
    assert Export.objects.count() == 1
    assert "are left out" in client.get(act(client, "export_csv", other, sync).url).text


def test_its_audit_entry_links_only_those_who_may_see_it(signed_in):
    url = signed_in("Viewer").post("/exports/", {"log_type": "runs", "format": "csv"}).url
    assert AuditEntry.objects.get(action="export").details == {"title": "Runs (CSV)"}
    assert url in signed_in("Administrator").get("/audit/").text
    assert url not in signed_in("Auditor").get("/audit/").text
