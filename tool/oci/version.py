"""Tags read as versions, and ranges of them."""

import re

from semantic_version import NpmSpec, Version

from tool.errors import ConfigError

_VERSION = re.compile(r"[vV]?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-([0-9A-Za-z.-]+))?")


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


def read_versions(tags: list[str]) -> dict[str, Version]:
    """Parses the tags that are versions. Beside dotted ones, a bare 20240131 is not one."""
    versions = {tag: version for tag in tags if (version := _read(tag))}
    if any("." in tag for tag in versions):
        return {tag: v for tag, v in versions.items() if not re.match(r"\d{4,}(-|$)", tag)}
    return versions


def _read(tag: str) -> Version | None:
    match = _VERSION.fullmatch(tag)
    if not match:
        return None
    major, minor, patch = (int(number or 0) for number in match.groups()[:3])
    parts = filter(None, (match[4] or "").split("."))
    prerelease = [str(int(part)) if part.isdigit() else part for part in parts]
    return Version(major=major, minor=minor, patch=patch, prerelease=prerelease)
