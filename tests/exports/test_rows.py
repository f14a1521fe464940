"""Which rows an export holds."""

from datetime import UTC, datetime, timedelta
from tempfile import TemporaryFile

import pytest
from django.db import connection

from exports import reading
from exports.logs import LOG_TYPES
from portal.jobs.models import OutputLine, TaskRun
from tests.exports.making import add_lines, add_run
from tests.exports.readers import rows_of
from tests.syncs.history.records import add_image

pytestmark = pytest.mark.django_db


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("zone", "day", "begins", "ends"),
    [
        ("UTC", "2025-03-10", "2025-03-10T00:00", "2025-03-11T00:00"),
        ("Asia/Shanghai", "2025-03-10", "2025-03-09T16:00", "2025-03-10T16:00"),
        ("Europe/Berlin", "2025-10-26", "2025-10-25T22:00", "2025-10-26T23:00"),  # 25 hours
        ("America/Santiago", "2025-09-07", "2025-09-07T04:00", "2025-09-08T03:00"),  # no midnight
    ],
)
def test_a_day_is_included_from_its_first_moment_to_its_last(zone, day, begins, ends):
    run, tick = add_run(), timedelta(microseconds=1)
    add_lines(run, ["before"], utc(begins) - tick)
    add_lines(run, ["first"], utc(begins))
    add_lines(run, ["last"], utc(ends) - tick)
    add_lines(run, ["after"], utc(ends))
    rows = rows_of("output", zone=zone, start=day, end=day)
    assert [row["text"] for row in rows] == ["first", "last"]


def test_the_hour_that_comes_twice_is_told_apart():
    run = add_run()
    add_lines(run, ["summer"], utc("2025-10-26T00:30"))
    add_lines(run, ["winter"], utc("2025-10-26T01:30"))
    for format, offsets in (("csv", ["2", "1"]), ("xlsx", [2, 1])):
        rows = rows_of("output", format, "Europe/Berlin")
        assert {str(row["Time (Europe/Berlin)"]) for row in rows} == {"2025-10-26 02:30:00"}
        assert [row["UTC offset (hours)"] for row in rows] == offsets
    times = [row["at"] for row in rows_of("output", zone="Europe/Berlin")]
    assert times == ["2025-10-26T02:30:00+02:00", "2025-10-26T02:30:00+01:00"]


def test_rows_come_once_and_in_order_across_chunks_and_gaps(monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", 3)
    run = add_run()
    failed = [0, 1, 2, 3, 5, 8, 9]
    for number in range(11):
        add_image(run, f"n{number}", outcome="failed" if number in failed else "copied")
    rows = rows_of("images", outcome="failed")
    assert [row["source"] for row in rows] == [f"east.test/n{n}" for n in failed]


def test_output_is_that_of_syncs_alone():
    add_lines(add_run(), ["of a sync"])
    add_lines(TaskRun.objects.create(kind="inspect", timeout=1), ["not for viewers"])
    assert [row["text"] for row in rows_of("output")] == ["of a sync"]


def test_a_growing_log_has_an_end_and_is_read_in_no_transaction(transactional_db, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", 2)
    run = add_run()
    add_lines(run, ["old"] * 5)

    def meanwhile():
        assert not connection.in_atomic_block
        add_lines(run, ["new"] * 3)

    with TemporaryFile() as spool:
        reader = reading.Reader(OutputLine.objects.all(), spool)
        chunks = list(reader.chunks(LOG_TYPES["output"].columns, meanwhile))
    assert [row[-1] for chunk in chunks for row in chunk] == ["old"] * 5
