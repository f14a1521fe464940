"""Finding image results by digest or by name."""

import re
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet

from syncs.models import ImagePart
from syncs.models.runs import SEARCHED
from tool.oci.reference import looks_like_host

DIGEST = re.compile(r"(?:.*@)?(sha256:|sha512:)?([0-9a-f]+)(?:…|\.\.\.)?")
DIGESTS = ("source_digest", "digest", "previous_digest")
PATHS, NAMES = ("source_path", "destination_path"), ("source_name", "destination_name")
SHORTEST_BARE_DIGEST = 4  # anything shorter is more likely a name


def ways_to_match(text: str) -> list[Q]:
    """A result matches if it meets any of these. Each is one stretch of one index."""
    starts, is_digest = digest_starts(text)
    ways = [way for start in starts for way in _beginning(DIGESTS, start)]
    if is_digest:
        return ways
    text = _tidy(text)
    ways += _beginning(PATHS if "/" in text else PATHS + NAMES, text)
    host, path = split_host(text)
    if host:
        source, destination = (
            Q(**{f"{side}__startswith": f"{host}/", f"{side}_path__startswith": path})
            for side in ("source", "destination")
        )
        ways += [way & (source | destination) for way in _beginning(PATHS, path)]
    return ways


def parts_matching(text: str) -> QuerySet[ImagePart]:
    starts = (Q(digest__prefix=start) for start in digest_starts(text)[0])
    return ImagePart.objects.filter(reduce(or_, starts, Q(pk__in=[])))


def digest_starts(text: str) -> tuple[list[str], bool]:
    """The beginnings of digests that the text may be, and whether it can be nothing else."""
    match = DIGEST.fullmatch(_tidy(text))
    if not match or not (match[1] or len(match[2]) >= SHORTEST_BARE_DIGEST):
        return [], False
    algorithms = [match[1]] if match[1] else ["sha256:", "sha512:"]
    return [f"{algorithm}{match[2]}" for algorithm in algorithms], bool(match[1])


def split_host(text: str) -> tuple[str, str]:
    """The host that the text begins with, if it seems to, and the path after it."""
    host, slash, path = _tidy(text).partition("/")
    return (host, path) if slash and looks_like_host(host) else ("", "")


def _tidy(text: str) -> str:
    return re.sub(r"^(https?|docker)://", "", text.lower())


def _beginning(fields: tuple[str, ...], text: str) -> list[Q]:
    return [Q(**{f"{field}__prefix": text}) & SEARCHED[field] for field in fields]
