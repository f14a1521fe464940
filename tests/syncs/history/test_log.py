import re

import pytest

from portal.audit.models import AuditEntry
from portal.jobs.models import OutputLine
from tests.syncs.history.records import add_run


def run_saying(texts):
    run = add_run(line_count=len(texts))
    OutputLine.objects.bulk_create(
        OutputLine(run=run, number=n, level="info", text=text) for n, text in enumerate(texts, 1)
    )
    return run


def numbers(response):
    return [int(number) for number in re.findall(r'<p id="L(\d+)"', response.text)]


@pytest.fixture
def long_run(db):
    return run_saying([f"line {n} {'odd' if n % 2 else 'even'}" for n in range(1, 5201)])


@pytest.mark.parametrize(
    ("line", "first", "last"),
    [("", 1, 500), (500, 1, 500), (501, 501, 1000), (9**9, 5001, 5200), ("-x", 1, 500)],
)
def test_a_link_opens_the_page_that_holds_its_line(long_run, signed_in, line, first, last):
    page = signed_in("Viewer").get(f"/runs/{long_run.pk}/log/?line={line}")
    assert numbers(page) == list(range(first, last + 1))
    assert f'href="?line={last}#L{last}"' in page.text


def test_search_covers_the_whole_log_and_no_other(long_run, signed_in):
    client, url = signed_in("Viewer"), f"/runs/{long_run.pk}/log/"
    run_saying(["line 5199 of another"])
    page = client.get(url, {"q": " LINE 5199 "})
    assert numbers(page) == [5199]
    assert "<mark>line 5199</mark> odd" in page.text
    assert numbers(client.get(url, {"q": "%"})) == []


@pytest.mark.parametrize(("sought", "found"), [("镜像 ok", [1]), ("Ok", [1, 2]), ("_", [])])
def test_search_takes_any_script(signed_in, sought, found):
    run = run_saying(["镜像 OK", "ok"])
    assert numbers(signed_in("Viewer").get(f"/runs/{run.pk}/log/", {"q": sought})) == found


def test_many_matches_come_a_page_at_a_time(long_run, signed_in):
    client, query, found = signed_in("Viewer"), "?q=even", []
    while query:
        page = client.get(f"/runs/{long_run.pk}/log/{query}")
        found += numbers(page)
        later = re.search(r'href="([^"]+)">Later', page.text)
        query = later and later[1].replace("&amp;", "&")
    assert found == list(range(2, 5201, 2))


@pytest.mark.parametrize("sought", ["", "<b", "amp"])
def test_output_stays_text_on_the_page(signed_in, sought):
    run = run_saying(["<b onclick=x>&amp;"])
    page = signed_in("Viewer").get(f"/runs/{run.pk}/log/", {"q": sought})
    assert "&lt;b onclick=x&gt;&amp;amp;" in re.sub("</?mark>", "", page.text)
    assert "<b onclick" not in page.text


def test_the_download_is_the_whole_log_and_is_audited(long_run, signed_in):
    reply = signed_in("Viewer").get(f"/runs/{long_run.pk}/log/raw/")
    stored = long_run.lines.order_by("number").values_list("text", flat=True)
    assert reply.getvalue().decode().splitlines() == list(stored)
    entry = AuditEntry.objects.get(action="download")
    assert (entry.actor, entry.kind, entry.subject) == ("viewer", "run", f"Run {long_run.pk}")


def test_the_download_cannot_steer_a_terminal(signed_in):
    run = run_saying(["\x1b[2J镜像\tok\r\x9b"])
    reply = signed_in("Viewer").get(f"/runs/{run.pk}/log/raw/")
    assert reply.getvalue().decode() == "␛[2J镜像\tok␍\\x9b\n"
