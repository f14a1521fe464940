"""A form that is sent twice acts once."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import requests
from django.db.models import F

from exports.models import Export
from portal.ui.repeats import SentForm
from tests.site.forms import send


def test_a_repeat_leads_where_the_first_did(signed_in):
    client = signed_in("Viewer")
    page = client.get("/runs/")
    first, second = (send(client, page, "export") for _ in range(2))
    assert first.url == second.url == Export.objects.get().get_absolute_url()
    assert "already sent" in client.get(second.url).text


def test_other_values_another_page_or_a_later_time_are_no_repeat(signed_in):
    client = signed_in("Viewer")
    page = client.get("/runs/")
    send(client, page, "export")
    send(client, page, "export", format="jsonl")
    send(client, "/runs/", "export")
    SentForm.objects.update(at=F("at") - timedelta(minutes=6))
    send(client, page, "export")
    assert (Export.objects.count(), SentForm.objects.count()) == (4, 1)


def test_a_form_that_came_back_with_an_error_is_judged_anew(signed_in):
    client = signed_in("Viewer")
    page = client.get("/runs/")
    assert all("not a date" in send(client, page, "export", start="soon").text for _ in range(2))


def test_repeats_that_arrive_together_act_once(signed_in, start_server):
    client, server = signed_in("Viewer"), start_server("web")
    token = str(client.get("/runs/").context["csrf_token"])
    data = {"log_type": "runs", "format": "csv", "csrfmiddlewaretoken": token}
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}

    def post(_):
        return requests.post(f"{server.url}/exports/", data, cookies=cookies).url

    with ThreadPoolExecutor() as pool:
        pages = set(pool.map(post, range(4)))
    assert pages == {server.url + Export.objects.get().get_absolute_url()}
