"""Tags read as versions, and ranges of them."""

import re
from enum import IntEnum
from typing import Any, NamedTuple

from semantic_version import NpmSpec, Version

from tool.errors import ConfigError

_VERSION = re.compile(r"[vV]?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-([0-9A-Za-z.-]+))?(_[\w.-]+)?")
_PRE_RELEASE = re.compile(
    r"(^|[.-])((alpha|beta|rc|pre|preview|dev|snapshot|nightly|canary|next|ea)\d*|[abm]\d{1,2})"
    r"($|[.-])",
    re.IGNORECASE,
)


class Kind(IntEnum):
    PRE_RELEASE = 0  # 2.0-rc1, 2.0-rc1-slim
    FLAVOUR = 1  # 1.2-slim, 1.2.3-debian-12-r4
    RELEASE = 2


class TagVersion(NamedTuple):
    version: Version  # as semver reads it, where any suffix makes a pre-release
    kind: Kind

    @property
    def order(self) -> tuple[Any, ...]:
        """Numbers compare as numbers, so rc10 follows rc9. A flavour's words do not count."""
        words = re.findall(r"\d+|[a-z]+", ".".join(self.version.prerelease).lower())
        parts = [(0, int(word), "") if word.isdigit() else (1, 0, word) for word in words]
        final = self.kind is not Kind.PRE_RELEASE
        return self.version.truncate(), final, tuple(p for p in parts if not (final and p[0]))


def parse_range(text: str) -> NpmSpec:
    """Parses a range in npm's notation. Allows commas, and a space or v after an operator."""
    tidy = re.sub(r"([<>=~^]) ?[vV]?", r"\1", " ".join(text.replace(",", " ").split()))
    try:
        return NpmSpec(tidy.replace("==", "="))
    except (ValueError, AttributeError):  # the library raises both for invalid input
        raise ConfigError(
            f"{text!r} is not a version range. Write it like '>=1.2 <2', '1.4.x' or '^1.2'.",
            "versions",
        ) from None


def read_versions(tags: list[str]) -> dict[str, TagVersion]:
    """Parses the tags that are versions. Beside dotted ones, a bare 20240131 is not one."""
    versions = {tag: version for tag in tags if (version := _read(tag))}
    if any("." in tag for tag in versions):
        return {tag: v for tag, v in versions.items() if not re.match(r"\d{4,}(-|$)", tag)}
    return versions


def _read(tag: str) -> TagVersion | None:
    match = _VERSION.fullmatch(tag)
    if not match or (match[5] and not match[3]):  # Helm writes 1.3.0+b7 as 1.3.0_b7
        return None
    major, minor, patch = (int(number or 0) for number in match.groups()[:3])
    parts = filter(None, (match[4] or "").split("."))
    prerelease = [str(int(part)) if part.isdigit() else part for part in parts]
    version = Version(major=major, minor=minor, patch=patch, prerelease=prerelease)
    if not prerelease:
        return TagVersion(version, Kind.RELEASE)
    return TagVersion(version, Kind.PRE_RELEASE if _PRE_RELEASE.search(match[4]) else Kind.FLAVOUR)
