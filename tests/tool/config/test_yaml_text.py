import pytest

from tool.config.yaml_text import parse
from tool.errors import ConfigError


@pytest.mark.parametrize("shape", ["{{<<: [{}]}}", "[{}]"], ids=["merges", "lists"])
def test_aliases_that_expand_to_billions_are_refused(shape):
    levels = [f"a{n + 1}: &a{n + 1} " + shape.format(f"*a{n}, " * 9) for n in range(11)]
    with pytest.raises(ConfigError, match="more than 1,000,000 values"):
        parse("\n".join(["a0: &a0 {}", *levels]), "site.yaml")


def test_a_mapping_that_merges_itself_is_refused():
    with pytest.raises(ConfigError, match="nested too deeply"):
        parse("a: &a {<<: *a}", "site.yaml")


def test_own_keys_win_and_then_the_earlier_merge():
    text = "a: &a {x: a, y: a}\nb: &b {x: b, y: b, z: b}\nc: {x: c, <<: [*a, *b]}"
    assert parse(text, "site.yaml")["c"] == {"x": "c", "y": "a", "z": "b"}
