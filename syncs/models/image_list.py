"""A list of images, as people paste it and as a request stores it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError

from tool.errors import ConfigError
from tool.oci.reference import (
    Location,
    check_digest,
    check_repository,
    check_tag,
    is_digest,
    looks_like_host,
    normalize_host,
)

MAX_ENTRIES = 2000
MAX_LIST_LENGTH = 1_000_000  # characters
MAX_ERRORS = 10
ARROW = re.compile("->|=>|=|→")
WORD = re.compile(r"""[^\s,;，"'\[\]\ufeff]+""")  # noqa: RUF001


class Entry(NamedTuple):
    """One image. Its repositories are below the source's path and each destination's."""

    repository: str
    tag: str
    digest: str  # if there is one, it is what is sent, whatever the tag says
    to_repository: str
    to_name: str  # a tag, or the digest itself for a copy with no tag

    def source_in(self, place: Location) -> str:
        return _reference(place.join(self.repository), self.tag or self.digest)

    def destination_in(self, place: Location) -> str:
        return _reference(place.join(self.to_repository), self.to_name)

    def __str__(self) -> str:
        """In the form that `parse_list` reads."""
        source = f"{self.repository}{self.tag and ':'}{self.tag}{self.digest and '@'}{self.digest}"
        if (self.to_repository, self.to_name) == (self.repository, self.tag):
            return _as_path(source)
        return list_line(_as_path(source), _as_path(_reference(self.to_repository, self.to_name)))


def list_line(source: str, destination: str) -> str:
    return f"{source} -> {destination}" if destination else source


def parse_list(text: str, source: Location) -> tuple[Entry, ...]:
    """Raises a ValidationError that names each malformed line by its number."""
    return tuple(dict.fromkeys(entry for line in _parse(text, source) for entry in line))


def tidy_list(text: str, source: Location) -> str:
    """The same list with its comments, in a form that does not depend on the source's host."""
    lines = zip(_parse(text, source), text.splitlines(), strict=True)
    return "\n".join(
        " ".join([", ".join(map(str, entries)), "".join(line.partition("#")[1:])]).strip()
        for entries, line in lines
    ).strip()


def check_entries(entries: Sequence[Entry], source: Location, destination: Location) -> None:
    for entry in entries:
        target = entry.destination_in(destination)
        if target == entry.source_in(source):
            raise ValidationError(f"{target} is both the source and a destination.")
        if not destination.join(entry.to_repository).is_legal:
            raise ValidationError(f"The name {target} is too long for a registry.")


def _parse(text: str, source: Location) -> list[list[Entry]]:
    if len(text) > MAX_LIST_LENGTH:
        raise ValidationError(f"A list takes up to {MAX_LIST_LENGTH:,} characters.")
    lines: list[list[Entry]] = []
    errors: list[str] = []
    taken: dict[tuple[str, str], tuple[int, Entry]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        lines.append([])
        try:
            for word in _words(line):
                lines[-1].append(entry := _entry(word, source))
                at, other = taken.setdefault((entry.to_repository, entry.to_name), (number, entry))
                if other != entry:
                    target = _reference(entry.to_repository, entry.to_name)
                    raise ConfigError(f"Line {at} already sends another image to {target}.")
                if len(taken) > MAX_ENTRIES:
                    raise ValidationError(f"A list takes up to {MAX_ENTRIES:,} images.")
        except ConfigError as error:
            errors.append(f"Line {number}: {error}")
            if len(errors) == MAX_ERRORS:
                break
    if errors:
        raise ValidationError(errors)
    return lines


def _words(line: str) -> list[str]:
    """Each entry of a line, with a rename as "source=destination". A list's bullet is dropped."""
    sides = (" ".join(WORD.findall(side)) for side in ARROW.split(line.partition("#")[0]))
    return [word for word in "=".join(sides).split() if word not in ("-", "*")]


def _entry(word: str, source: Location) -> Entry:
    origin, arrow, target = word.partition("=")
    if arrow and (not origin or not target or "=" in target):
        raise ConfigError("Write a rename like pay/api:2.3.0 -> pay/api:stable.")
    repository, tag, digest = _split(_below(source, origin))
    if not (tag or digest):
        raise ConfigError(f"{origin[:200]!r} has no tag. Write it like pay/api:2.3.0.")
    if _has_host(target):
        raise ConfigError(
            "Leave out the destination's host. If it is part of the path, put a / before it."
        )
    to_repository, to_tag, to_digest = _split(target.lstrip("/"))
    if to_digest not in ("", digest):
        raise ConfigError("A copy has the digest of its source. Give the destination only a tag.")
    if not (to_name := to_tag or to_digest or tag):
        raise ConfigError("A digest needs a tag to go to. Write it like pay/api:2.3.0@sha256:...")
    return Entry(check_repository(repository), tag, digest, to_repository or repository, to_name)


def _split(text: str) -> tuple[str, str, str]:
    name, at, digest = text.partition("@")
    repository, colon, tag = name.partition(":")
    return (
        repository and check_repository(repository.lower()),
        check_tag(tag) if colon else "",
        check_digest(digest.lower()) if at else "",
    )


def _below(source: Location, text: str) -> str:
    """The name without the source's own host and path, if it was written with them."""
    text = re.sub(r"^(https?|docker)://", "", text, flags=re.IGNORECASE)
    if not _has_host(text):
        return text.lstrip("/")
    host, _, path = text.partition("/")
    start = f"{source.path}/" if source.path else ""
    if normalize_host(host) != source.host or not path.lower().startswith(start):
        raise ConfigError(
            f"{text[:200]!r} is not under the source, {source}. "
            "If the host is part of the path, put a / before it."
        )
    return path[len(start) :]


def _has_host(text: str) -> bool:
    head, slash, _ = text.partition("/")
    return bool(slash) and looks_like_host(head)


def _as_path(text: str) -> str:
    return f"/{text}" if _has_host(text) else text


def _reference(repository: Location | str, name: str) -> str:
    return f"{repository}{'@' if is_digest(name) else ':'}{name}"
