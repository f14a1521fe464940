"""A run's rows of images as the tool's instructions.

A retry, a resumed attempt, a confirmed preview, an undo and a restore are all the same to a worker:
rows that name a source digest, a destination tag, and the digest that the tag is expected to have.
"""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from syncs.inventory.update import CHUNK
from syncs.models import ImageResult, Registry, TagChange
from syncs.models.images import IN_PLACE, Cause, Outcome, Subject
from syncs.models.request import SyncRequest

MOST_FALLBACKS = 10


def work_left(request: SyncRequest, rows: QuerySet[Any], *, selected: bool) -> dict[str, Any]:
    """The rules and images for a new attempt. `selected` says that its rules were applied."""
    again = rows.exclude(subject=Subject.IMAGE)
    if selected:
        again = again.filter(cause=Cause.TRANSIENT)
        for path in again.filter(outcome=Outcome.PENDING):  # an attempt died while selecting there
            below = path.destination + ("/" if path.subject == Subject.PREFIX else ":")
            rows.filter(destination__startswith=below).exclude(pinned=True).delete()
        again.update(outcome=Outcome.PENDING)
    else:
        rows.exclude(pinned=True).delete()  # an earlier attempt's half-made selection
        rows.update(outcome=Outcome.PENDING, bytes_sent=0)
        if not request.is_pinned:
            listed = request.listed_images
            return {"rules": request.rules, "images": listed, "all_or_none": bool(listed)}
    rules = [_rule_for(row, request) for row in again]
    unsent = rows.filter(subject=Subject.IMAGE).exclude(outcome__in=IN_PLACE).order_by("pk")
    columns = unsent.values_list("source", "source_digest", "destination", "expected_digest")
    keys = ("source", "source_digest", "destination", "expected")
    return {"rules": rules, "images": [dict(zip(keys, row, strict=True)) for row in columns]}


def _rule_for(row: ImageResult, request: SyncRequest) -> dict[str, Any]:
    """Selects again where nothing could be selected. A run's rules differ only in their names."""
    rule = request.rules[0] | {"source": row.source, "destinations": [row.destination]}
    one = {"prefix": False, "include": [], "exclude": []}
    return rule if row.subject == Subject.PREFIX else rule | one


def other_holders(digests: list[str]) -> dict[str, list[tuple[Registry, str]]]:
    """For each digest, the repositories that should have it or once had it, the likeliest first."""
    registries = Registry.objects.select_related("credential").in_bulk(field_name="host")
    holders: dict[str, dict[tuple[Registry, str], None]] = defaultdict(dict)
    for start in range(0, len(digests), CHUNK):
        some = digests[start : start + CHUNK]
        changes = TagChange.objects.filter(digest__in=some).order_by("-pk")
        tagged = changes.values_list(
            "digest", "tag__registry__host", "tag__path", "tag__found_digest"
        )
        for digest, host, path, _ in sorted(tagged, key=lambda row: row[0] != row[3]):
            holders[digest][registries[host], path.rpartition(":")[0]] = None
        copies = ImageResult.objects.filter(outcome=Outcome.COPIED, source_digest__in=some)
        for digest, source in copies.values_list("source_digest", "source").distinct():
            host, _, path = source.partition("/")
            if host in registries:
                holders[digest][registries[host], path.partition("@")[0].partition(":")[0]] = None
    return {digest: list(found)[:MOST_FALLBACKS] for digest, found in holders.items()}
