"""Sizes and durations as text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tool.strategies import seeded
from tool.units import format_duration, format_size, parse_size


@seeded
@given(st.integers(0, 10**15))
def test_a_size_reads_back_nearly_as_it_was(size):
    assert parse_size(format_size(size)) == pytest.approx(size, rel=0.05)


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.42, "0.4 s"), (59.7, "1 min"), (185, "3 min 5 s"), (21600, "6 h")]
)
def test_durations(seconds, text):
    assert format_duration(seconds) == text
