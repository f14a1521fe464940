from datetime import date

import pytest

from portal.history.filters import DateRangeForm
from tests.syncs.history.records import add_image, add_run, listed

LISTS = ["/runs/", "/images/", "/trace/", "/audit/", "/sign-ins/"]
LISTS += ["/admin/jobs/taskrun/", "/admin/syncs/imageresult/"]
FIELDS = ["q", "start", "end", "ids", "status", "outcome", "actor"]
FIELDS += ["region", "kind", "subject", "address", "before", "after"]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-25", " 2026/3/25 ", "2026.03.25", "20260325", "25/03/2026", "3/25/2026"),
        *("25 Mar 2026", "march 25th, 2026", "2026年3月25日", "２０２６-０３-２５"),  # noqa: RUF001
    ],
)
def test_a_date_that_reads_one_way_is_taken(text):
    form = DateRangeForm({"start": text})
    assert form.is_valid()
    assert form.cleaned_data["start"] == date(2026, 3, 25)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("start=03/04/2026", "could be 4 March or 3 April"),
        ("start=2026-02-30", "is not a date"),
        ("start=2026-03-11&end=2026-03-10", "before it starts"),
        ("ids=x", "a list of row numbers"),
    ],
)
def test_a_bad_filter_names_its_cause_and_lists_nothing(signed_in, query, cause):
    client = signed_in("Auditor")
    add_image(add_run())
    for url in LISTS:
        page = client.get(f"{url}?{query}")
        assert cause in page.text
        assert listed(page) == []


@pytest.mark.parametrize("text", ["\0", "9" * 30, "0001-01-01", "9999-12-31", "'\"<i>%\\", "²"])
def test_odd_values_break_no_list(signed_in, text):
    client = signed_in("Auditor")
    client.cookies["time_zone"] = "America/Los_Angeles"
    for url in LISTS:
        for query in (dict.fromkeys(FIELDS, text), {"q": text}, {"start": text, "end": text}):
            page = client.get(url, query)
            assert page.status_code == 200
            assert '"<i>' not in page.text
