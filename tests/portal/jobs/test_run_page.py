import re

import pytest
from django.contrib import admin

from portal.jobs.views import LINES_AT_ONCE
from tests.portal.jobs.scripts import submit_script
from tests.site.setup import HTMX, finished, work


def numbers(response):
    return [int(number) for number in re.findall(r"<b>(\d+)</b>", response.text)]


def test_polls_bring_each_line_once_and_stop_at_the_end(signed_in):
    client = signed_in("Viewer")
    run = submit_script("for n in range(1200): print(n)")
    response = client.get(run.get_absolute_url())
    work()
    seen = []
    while response.status_code == 200:
        url = re.search(r'id="poll" hx-get="([^"]+)"', response.text)[1].replace("&amp;", "&")
        response = client.get(url, headers=HTMX)
        seen += numbers(response)
    assert response.status_code == 286
    assert "hx-get" not in response.text
    assert seen == list(range(1, finished(run).line_count + 1))


def test_a_long_run_opens_at_its_end(signed_in):
    run = submit_script("for n in range(1200): print(n)")
    work()
    page = signed_in("Viewer").get(run.get_absolute_url())
    last = finished(run).line_count
    assert numbers(page) == list(range(last - LINES_AT_ONCE + 1, last + 1))
    assert 'id="poll"' not in page.text


def test_output_stays_text(signed_in):
    run = submit_script("print('<script>alert(1)</script>')")
    work()
    assert "&lt;script&gt;alert(1)" in signed_in("Viewer").get(run.get_absolute_url()).text


def test_progress_shows_rate_and_time_left(signed_in):
    run = submit_script()
    run.status = "running"
    run.progress = {"done": 3, "total": 30, "bytes_done": 5e6, "bytes_total": 125e6, "rate": 1e6}
    run.save()
    text = signed_in("Viewer").get(run.get_absolute_url()).text
    for figure in ("3 <small>of 30", "5.0 MB <small>of 125.0 MB", "1.0 MB/s", "2 min"):
        assert figure in text


@pytest.mark.parametrize(("role", "status"), [("Operator", "cancelled"), ("Auditor", "waiting")])
def test_only_operators_cancel(signed_in, role, status):
    run = submit_script()
    signed_in(role).post(f"/runs/{run.pk}/cancel/")
    run.refresh_from_db()
    assert run.status == status


def test_a_poll_after_signing_out_reloads_the_page(client, db):
    response = client.get(submit_script().get_absolute_url(), headers=HTMX)
    assert response["HX-Refresh"] == "true"


def test_the_admin_links_to_the_run_page_and_cannot_change_history(admin_client):
    run = submit_script()
    assert f'href="/runs/{run.pk}/"' in admin_client.get("/admin/jobs/taskrun/?q=script").text
    assert admin_client.get(f"/admin/jobs/taskrun/{run.pk}/change/").url == f"/runs/{run.pk}/"
    assert admin_client.post(f"/admin/jobs/taskrun/{run.pk}/delete/").status_code == 403


def test_django_q_has_no_admin_pages():
    assert "django_q" not in {model._meta.app_label for model in admin.site._registry}
