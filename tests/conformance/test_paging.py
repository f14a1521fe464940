"""A list is read to its end, whether or not the registry says that there is more."""

import pytest

from tests.support.images import image
from tests.tool.running import mirror, rule, sync


@pytest.mark.parametrize("count", [1000, 1100])
def test_tags_past_a_full_page_with_no_link(crane, other, ns, count):
    built = crane.push(ns, "1.0.0", image(ns))
    for number in range(1, count - 1):
        crane.tag(ns, f"1.0.{number}", built)
    highest = crane.push(ns, "9.0.0", image((ns, "highest")))

    preview = sync([crane], rule(f"{crane.host}/{ns}", f"{crane.host}/{ns}-2"), dry_run=True)
    mirror(crane, other, name=ns, tags={"highest": 1}).succeeded()

    assert len(preview.tags) == count
    other.assert_whole(ns, "9.0.0", highest.digest)


def test_a_catalog_that_ignores_last(crane, other, ns, monkeypatch):
    monkeypatch.setattr("tool.stores.pages.PAGE_SIZE", 2)
    for name in "abcde":
        crane.push(f"{ns}/{name}", "v1", image(ns))
    assert mirror(crane, other, name=ns, prefix=True).counts == (5, 0, 0, 0)
