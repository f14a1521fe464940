"""Each format, read back by an independent reader, says what the database does."""

import codecs
from datetime import datetime

import pytest

from exports.formats import FORMATS, xlsx
from exports.logs import LOG_TYPES
from syncs.models import Tag
from tests.exports.making import add_history, add_lines, add_run
from tests.exports.readers import read_xlsx, rows_of, workbook, written
from tests.site.setup import add_region
from tests.syncs.history.records import digest_of

pytestmark = pytest.mark.django_db
DIGEST = digest_of("shop/1.4/api:v1")
AT = "2026-03-10T20:00:00+08:00"


def expected(run):
    return {
        "runs": [
            *(AT, run, "商店/1.4 from east to west", "succeeded"),
            *("1 copied, 0 unchanged, 0 failed.", "", "east", "west", "alice", "api", ""),
            *("2026-03-10T20:00:01+08:00", "2026-03-10T20:01:31.500000+08:00", 90.5),
            *(0, 1, 0, 0, 5_000_000_000, 0, "", 0, 0, None, None),
        ],
        "images": [
            *(AT, run, "alice", "copied", "east", "east.test/shop/1.4/api:v1"),
            *("west", "west.test/shop/1.4/api:v1", DIGEST, DIGEST, "", 1234, "", None, None),
        ],
        "inventory": [
            *(AT, "west", "west.test/shop/api:v1", "in_place", DIGEST),
            *(run, "alice", DIGEST, AT, ""),
        ],
        "output": [AT, run, 1, "info", "复制 api"],
        "audit": [
            *(AT, "alice", "", "", "change", "region", "east"),
            *({"name": {"from": "东", "to": "east"}}, None),
        ],
        "logins": [AT, "alice", "failed", "127.0.0.1", ""],
    }


def as_cell(value, format):
    if isinstance(value, str) and value.endswith("+08:00"):
        time = datetime.fromisoformat(value).replace(tzinfo=None, microsecond=0)
        return time if format == "xlsx" else str(time)
    if isinstance(value, dict):
        return '{"name": {"from": "东", "to": "east"}}'
    if value in ("", None):
        return "" if format == "csv" else None
    return str(value) if format == "csv" else value


# The lists of who holds what have no times. The teams' tests read them back.
@pytest.mark.parametrize("log_type", sorted(LOG_TYPES.keys() - {"users", "grants", "tokens"}))
@pytest.mark.parametrize("format", FORMATS)
def test_every_log_reads_back_in_every_format(log_type, format):
    run = add_history()
    Tag.objects.create(
        **{"registry": add_region("west"), "path": "shop/api:v1", "state": "in_place"},
        **{"digest": DIGEST, "found_digest": DIGEST, "at": AT, "checked_at": AT},
        **{"run": run, "actor": "alice"},
    )
    values = expected(run.pk)[log_type]
    if format != "jsonl":
        values = [as_cell(value, format) for value in (*values, 8)]
    (row,) = rows_of(log_type, format, "Asia/Shanghai", end="2026-03-10")
    assert list(row.values()) == values


@pytest.mark.parametrize("format", FORMATS)
def test_a_run_that_never_started_has_empty_times(format):
    add_run(status="waiting", started_at=None, finished_at=None)
    (row,) = rows_of("runs", format)
    assert not any(list(row.values())[11:14])


@pytest.mark.parametrize("format", ["xlsx", "csv"])
def test_headings_name_the_time_zone(format):
    add_history()
    (row,) = rows_of("output", format, "Asia/Kolkata")
    assert list(row) == [
        "Time (Asia/Kolkata)",
        "Run",
        "Line",
        "Level",
        "Text",
        "UTC offset (hours)",
    ]
    assert float(row["UTC offset (hours)"]) == 5.5


def test_an_empty_range_gives_the_header_alone():
    add_history()
    header = ("Time (UTC)", "User", "Outcome", "Address", "Browser", "UTC offset (hours)")
    assert list(workbook(written("logins", "xlsx", end="2020-01-01")).active.values) == [header]
    csv = written("logins", "csv", end="2020-01-01")
    assert csv == codecs.BOM_UTF8 + ",".join(header).encode() + b"\r\n"
    assert written("logins", "jsonl", end="2020-01-01") == b""


@pytest.mark.parametrize(("lines", "sheets"), [(6, [3, 3]), (7, [3, 3, 1])])
def test_rows_past_a_sheet_s_limit_go_on_with_a_frozen_header_and_filters(
    monkeypatch, lines, sheets
):
    monkeypatch.setattr(xlsx, "ROWS_A_SHEET", 3)
    add_lines(add_run(), map(str, range(lines)))
    content = written("output", "xlsx")
    assert [row["Text"] for row in read_xlsx(content)] == list(map(str, range(lines)))
    book = workbook(content)
    assert book.sheetnames[:2] == ["Run output", "Run output 2"]
    assert [sheet.auto_filter.ref for sheet in book] == [f"A1:F{rows + 1}" for rows in sheets]
    assert {sheet.freeze_panes for sheet in book} == {"A2"}
    assert book.active["A2"].number_format == "yyyy-mm-dd hh:mm:ss"
