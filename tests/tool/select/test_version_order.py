"""Versions are ordered by their numbers."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from tests.tool.strategies import seeded, versions
from tool.protocol.tags import TagSelection
from tool.select.newest import pick_newest


@seeded
@given(versions, st.integers(1, 4), st.randoms(use_true_random=False))
def test_versions_order_by_number_in_any_listing_order(numbers, most, chance):
    def tag(version):
        return "v" + ".".join(map(str, version))

    best = set(map(tag, sorted(numbers)[-most:]))
    listed = [*map(tag, numbers)]
    chance.shuffle(listed)
    selection = TagSelection(highest=most)
    assert set(selection.apply([*listed, "latest", "999.0.0-rc.1"], lambda *why: None)) == best
    epoch = datetime.fromtimestamp(0, UTC)
    assert set(pick_newest([(epoch, [name]) for name in listed], most)) == best
