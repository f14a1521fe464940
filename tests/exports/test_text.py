"""Text stays text, whatever a registry or a user put in it."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from exports.formats import FORMATS
from portal.audit.models import AuditEntry
from portal.jobs.models import OutputLine
from tests.exports.making import add_lines, add_run
from tests.exports.readers import rows_of, workbook, written

pytestmark = pytest.mark.django_db
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", " \n=1", "\x01=1", "\uff1d1+1"]
AWKWARD = [
    *FORMULAS,
    *("a\r\nb", 'a,"b"', "\x1b[31mred\x07", "_x000D_", "_x005F_", "<r><t>x</t></r>", "&amp;"),
    *(" padded ", "007", "1e5", "TRUE", "#N/A", "'quoted", "中文 😀", "a\u2028b\x85c", "\uffff"),
]


def texts_in(format):
    texts = [row["text" if format == "jsonl" else "Text"] for row in rows_of("output", format)]
    return [text.removeprefix("'") for text in texts] if format == "csv" else texts


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_text_comes_back_as_it_was(format):
    add_lines(add_run(), AWKWARD)
    assert texts_in(format) == AWKWARD


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1), max_size=20))
def test_any_text_comes_back_as_it_was(texts):
    OutputLine.objects.all().delete()
    add_lines(add_run(), texts)
    assert [texts_in(format) for format in FORMATS] == [texts] * 3


def test_no_cell_is_a_formula():
    add_lines(add_run(), FORMULAS)
    assert [row["Text"] for row in rows_of("output", "csv")] == [f"'{each}" for each in FORMULAS]
    assert {cell.data_type for cell in workbook(written("output", "xlsx")).active["E"]} == {"s"}


@pytest.mark.parametrize("format", ["xlsx", "csv"])
@pytest.mark.parametrize("character", ["x", "=", "😀", "\x01"])
def test_a_text_too_long_for_a_cell_is_cut_and_says_so(format, character):
    add_lines(add_run(), [character * 40_000])
    (text,) = texts_in(format)
    kept, left_out = re.fullmatch(r"(.+) \[cut: (\d+) more characters\]", text).groups()
    assert kept + character * int(left_out) == character * 40_000
    assert 32_000 < len(text.encode("utf-16-le")) // 2 < 32_767


def test_json_lines_cuts_nothing():
    add_lines(add_run(), ["x" * 40_000])
    assert texts_in("jsonl") == ["x" * 40_000]


@pytest.mark.parametrize("format", FORMATS)
def test_a_null_character_or_half_a_surrogate_in_json_breaks_no_file(format, postgres):
    name = "a\x1fb" if postgres else "a\x00\ud800b"  # PostgreSQL stores neither
    AuditEntry.objects.create(action="change", subject="east", details={"name": name})
    (row,) = rows_of("audit", format, action="change")
    details = row["details"] if format == "jsonl" else json.loads(row["Details"])
    assert details == {"name": name}
