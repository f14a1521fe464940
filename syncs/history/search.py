"""Finding image results by digest or by name."""

import re

from django.db.models import Q

from syncs.models.runs import SEARCHED

DIGEST = re.compile(r"(?:.*@)?(sha256:|sha512:)?([0-9a-f]+)(?:…|\.\.\.)?")
DIGESTS = ("source_digest", "digest", "previous_digest")
PATHS, NAMES = ("source_path", "destination_path"), ("source_name", "destination_name")
SHORTEST_BARE_DIGEST = 4  # anything shorter is more likely a name


def ways_to_match(text: str) -> list[Q]:
    """A result matches if it meets any of these. Each is one stretch of one index."""
    text = re.sub(r"^(https?|docker)://", "", text.lower())
    ways = []
    if match := DIGEST.fullmatch(text):
        algorithm, digits = match.groups()
        if algorithm or len(digits) >= SHORTEST_BARE_DIGEST:
            starts = [
                f"{each}{digits}"
                for each in ("sha256:", "sha512:")
                if each.startswith(algorithm or "")
            ]
            ways = [way for start in starts for way in _beginning(DIGESTS, start)]
        if algorithm:
            return ways
    host, slash, path = text.partition("/")
    ways += _beginning(PATHS if slash else PATHS + NAMES, text)
    if slash and re.search("[.:]|^localhost$", host):
        source, destination = (
            Q(**{f"{side}__startswith": f"{host}/", f"{side}_path__startswith": path})
            for side in ("source", "destination")
        )
        ways += [way & (source | destination) for way in _beginning(PATHS, path)]
    return ways


def _beginning(fields: tuple[str, ...], text: str) -> list[Q]:
    return [Q(**{f"{field}__prefix": text}) & SEARCHED[field] for field in fields]
