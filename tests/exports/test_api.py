import pytest

from exports.models import Export
from tests.exports.making import NOON, add_history, work_exports
from tests.exports.readers import read_csv
from tests.syncs.history.records import add_image

BODY = {"log_type": "images", "start": "2026-03-10", "end": "2026-03-10", "format": "csv"}


def test_an_export_is_asked_for_polled_and_downloaded(transactional_db, api):
    run = add_history()
    add_image(run, "web", outcome="failed")
    add_image(run, "next-day", at=NOON.replace(hour=16))
    call = api("Viewer")
    reply = call("exports", BODY | {"timezone": "Asia/Shanghai", "filters": {"outcome": "copied"}})
    path = f"exports/{reply.json()['id']}"
    assert (reply.status_code, call(path).json()["status"]) == (202, "waiting")
    assert call(f"{path}/download").status_code == 409
    work_exports()
    assert call(path).json().items() >= {"status": "succeeded", "rows": 1, "ready": True}.items()
    (row,) = read_csv(call(f"{path}/download").getvalue())
    assert row["Time (Asia/Shanghai)"] == "2026-03-10 20:00:00"


def test_the_time_zone_is_the_site_s_unless_given(api, settings):
    settings.TIME_ZONE = "Europe/Berlin"
    assert api("Viewer")("exports", BODY).json()["timezone"] == "Europe/Berlin"


def test_values_work_as_people_type_them(api):
    typed = {"log_type": " Runs", "format": "XLSX ", "timezone": "asia/shanghai"}
    reply = api("Viewer")("exports", typed | {"start": "2025/3/1", "end": "31 Mar 2025"}).json()
    assert reply["title"] == "Runs, from 2025-03-01 to 2025-03-31 (Excel)"
    assert (reply["format"], reply["timezone"]) == ("xlsx", "Asia/Shanghai")


@pytest.mark.parametrize(
    ("change", "field", "cause"),
    [
        ({"start": "2026-03-11"}, "end", "before it starts"),
        ({"start": "yesterday"}, "start", "not a date"),
        ({"end": "2025-02-30"}, "end", "not a date"),
        ({"start": "03/04/2025"}, "start", "4 March or 3 April"),
        ({"log_type": "secrets"}, "log_type", "runs, images, inventory, output, audit, logins"),
        ({"format": "pdf"}, "format", "xlsx, csv, jsonl"),
        ({"timezone": "../etc/passwd"}, "timezone", "not a time zone"),
        ({"filters": {"colour": "red"}}, "filters", "no filter 'colour'"),
        ({"filters": {"outcome": "lost"}}, "__all__", "Outcome: “lost” is not one of"),
    ],
)
def test_bad_input_is_refused_with_its_cause(api, change, field, cause):
    reply = api("Viewer")("exports", BODY | change)
    (error,) = reply.json()["detail"]
    assert (reply.status_code, error["loc"][-1]) == (422, field)
    assert cause in error["msg"]
    assert not Export.objects.exists()


def test_a_full_queue_refuses(api, settings):
    settings.JOB_QUEUE_LIMIT = 1
    call = api("Viewer")
    assert [call("exports", BODY).status_code for _ in range(2)] == [202, 429]


def test_the_list_is_paged_newest_first(api):
    call = api("Viewer")
    ids = [call("exports", BODY).json()["id"] for _ in range(3)]
    first = call("exports?page_size=2").json()
    second = call.client.get(first["next"]).json()
    assert [item["id"] for item in first["results"] + second["results"]] == ids[::-1]
    assert (len(second["results"]), second["next"]) == (1, None)


def test_the_owner_cancels(api):
    call = api("Viewer")
    reply = call(f"exports/{call('exports', BODY).json()['id']}/cancel", {})
    assert reply.json()["status"] == "cancelled"
