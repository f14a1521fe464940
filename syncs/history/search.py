"""Finding image results by digest or by name."""

import re

from django.db.models import Q

DIGEST = re.compile(r"(?:.*@)?(sha256:|sha512:)?([0-9a-f]+)(?:…|\.\.\.)?")
DIGESTS = ("source_digest", "digest", "previous_digest")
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
            ways = [Q(**{f"{column}__prefix": start}) for column in DIGESTS for start in starts]
        if algorithm:
            return ways
    host, slash, path = text.partition("/")
    for side in ("source", "destination"):
        ways.append(Q(**{f"{side}_path__prefix": text}))
        if not slash:
            ways.append(Q(**{f"{side}_name__prefix": text}))
        elif re.search("[.:]|^localhost$", host):
            ways.append(Q(**{f"{side}_path__prefix": path, f"{side}__startswith": f"{host}/"}))
    return ways
