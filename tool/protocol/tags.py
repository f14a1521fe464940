"""Selects tags by name: lists, globs, regular expressions and version ranges."""

import math
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple, Self

from tool.errors import ConfigError, SelectionError
from tool.oci.reference import check_tag
from tool.protocol.fields import Fields

if TYPE_CHECKING:
    from tool.oci.version import TagVersion

REGEX_SECONDS = 1.0
MAX_REGEX_LENGTH = 10_000
MAX_REGEX_SIZE = 50_000  # its length with the repeats written out, as compiling does

LeaveOut = Callable[[list[str], str], None]
"""Called with the tags that were not selected, and the reason."""


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def names_and_globs(words: list[str]) -> dict[str, list[str]]:
    """Splits a list into the `names` and `globs` of a selection. `parse` checks them."""
    globs = [word for word in words if set(word) & set("*?[")]
    return {"names": [word for word in words if word not in globs], "globs": globs}


class TagSelection(NamedTuple):
    """Names, globs and the regex each add tags; the other fields narrow them, in this order."""

    names: tuple[str, ...] = ()
    globs: tuple[str, ...] = ()
    regex: str = ""
    exclude: tuple[str, ...] = ()
    versions: str = ""
    highest: int | None = None
    newest: int | None = None

    @classmethod
    def parse(cls, data: object) -> Self:
        fields = Fields(data, "A tag selection", cls._fields)
        selection = cls(
            names=tuple(map(check_tag, fields.texts("names"))),
            globs=fields.texts("globs"),
            regex=fields.text("regex"),
            exclude=fields.texts("exclude"),
            versions=fields.text("versions").strip(),
            highest=fields.number("highest"),
            newest=fields.number("newest"),
        )
        selection.apply([], lambda tags, reason: None)  # compiles the regex and the range
        return selection

    @property
    def needs_listing(self) -> bool:
        return bool(self.globs or self.regex or not self.names)

    def apply(self, tags: list[str], leave_out: LeaveOut) -> list[str]:
        """Returns the tags selected by name. `newest` needs manifests, so it is applied later."""
        for step, reason in (
            (self._matching, "not matching"),
            (self._not_excluded, "excluded"),
            (self._in_range, f"not in the range {self.versions}"),
            (self._highest, "not among the highest versions"),
        ):
            kept = set(step(tags))
            leave_out([tag for tag in tags if tag not in kept], reason)
            tags = [tag for tag in tags if tag in kept]
        return tags

    def _matching(self, tags: list[str]) -> Iterable[str]:
        if not (self.names or self.globs or self.regex):
            return tags
        found = _search(self.regex, tags) if self.regex else []
        return [*self.names, *found, *(tag for tag in tags if matches(tag, self.globs))]

    def _not_excluded(self, tags: list[str]) -> Iterable[str]:
        return (tag for tag in tags if not matches(tag, self.exclude))

    def _in_range(self, tags: list[str]) -> Iterable[str]:
        if not self.versions:
            return tags
        from tool.oci.version import parse_range, read_versions

        wanted, versions = parse_range(self.versions), read_versions(tags)
        asked = self._asked_for(versions)
        return (
            tag
            for tag, (version, _) in versions.items()
            if version in wanted or (tag in asked and version.truncate() in wanted)
        )

    def _highest(self, tags: list[str]) -> Iterable[str]:
        if not self.highest:
            return tags
        from tool.oci.version import read_versions

        versions = read_versions(tags)
        counted = versions if self.versions else self._asked_for(versions)
        orders = {tag: versions[tag].order for tag in counted}
        best = set(sorted(set(orders.values()))[-self.highest :])
        return (tag for tag, order in orders.items() if order in best)

    def _asked_for(self, versions: "dict[str, TagVersion]") -> set[str]:
        """The tags that count as their bare version: releases, and what the patterns single out."""
        from tool.oci.version import Kind

        kinds = {tag: each.kind for tag, each in versions.items()}
        narrowed = self.names or self.globs or self.regex
        best = max(kinds.values(), default=Kind.RELEASE) if narrowed else Kind.RELEASE
        suffixed = [*self.names, *(glob for glob in self.globs if "-" in glob)]
        return {
            tag
            for tag, kind in kinds.items()
            if kind is best or (kind is Kind.FLAVOUR and matches(tag, suffixed))
        }


def _search(pattern: str, tags: list[str]) -> list[str]:
    import regex

    if len(pattern) > MAX_REGEX_LENGTH:
        raise ConfigError(f"An expression has at most {MAX_REGEX_LENGTH:,} characters.", "regex")
    if _expanded_size(pattern) > MAX_REGEX_SIZE:
        raise ConfigError(f"The expression {pattern!r} repeats too much. Simplify it.", "regex")
    try:
        compiled = regex.compile(pattern)
        return [tag for tag in tags if compiled.search(tag, timeout=REGEX_SECONDS)]
    except (regex.error, RecursionError, OverflowError) as error:
        raise ConfigError(f"{pattern!r} is not a regular expression: {error}.", "regex") from None
    except TimeoutError:
        raise SelectionError(f"The expression {pattern!r} takes too long. Simplify it.") from None


def _expanded_size(pattern: str) -> int:
    """An upper bound that needs no parser: it takes all repeated groups to be nested."""
    of_groups, of_characters = [1], [0]
    # In verbose mode, spaces and comments may come before a count and among its digits.
    for repeat in re.finditer(r"\+|\{(?=((?:[0-9\s]|#.*)*))", pattern):
        digits = re.sub("[^0-9]", "", repeat[1] or "1").lstrip("0")
        copies = int(digits[:9] or 0) + 1
        before = pattern[repeat.start() - 1]
        (of_groups if before == ")" or before.isspace() else of_characters).append(copies)
    # Full case folding turns each set of characters into a hundred alternatives.
    folding = 100 if re.search(r"\(\?[\w\s]*[fV#]", pattern) else 1
    return folding * math.prod(of_groups) * (len(pattern) + sum(of_characters))
