"""What the registries hold: the releases to suggest, and one release across the regions."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from portal.jobs.models import TaskRun, Trigger
from portal.jobs.queue import Caller
from syncs.models import Inspection, PreviewImage, Registry, ReleaseCheck, SyncRun
from syncs.runs.submit import inspect_registries

FRESH_FOR = timedelta(minutes=2)
STATE_OF = {
    "unchanged": "in sync",
    "changed": "different",
    "new": "missing",
    "failed": "unreachable",
    "pending": "checking",
}


def suggestions(registry: Registry, product: str) -> dict[str, Any]:
    """From the last look at the catalog. If that is old, a job looks again; no page waits."""
    found = Inspection.objects.filter(registry=registry).first()
    releases: dict[str, list[str]] = found.releases if found else {}
    matching = [name for name in releases if name == product] or [
        name for name in releases if product in name
    ]
    return {
        "inspection": found,
        "looking": _look_again(registry, found),
        "products": list(releases),
        "versions": _highest_first(releases.get(product, [])),
        "releases": [
            (name, version)
            for name in matching[:12]
            for version in _highest_first(releases[name])[: 12 // len(matching[:12])]
        ],
    }


def _look_again(registry: Registry, found: Inspection | None) -> bool:
    """Returns whether a look is under way."""
    since = timezone.now() - FRESH_FOR
    if found and found.at > since:
        return False
    this_one = Q(kind="inspect", request__host=registry.host)
    if TaskRun.objects.queued("short").filter(this_one).exists():
        return True
    if TaskRun.objects.filter(this_one, created_at__gt=since).exists():
        return False  # it failed before it could report
    inspect_registries([registry], Caller(None, Trigger.SYSTEM))
    return True


def _highest_first(versions: list[str]) -> list[str]:
    def with_numbers_padded(version: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), version)

    return sorted(versions, key=with_numbers_padded, reverse=True)


@dataclass
class ImageLine:
    name: str
    digest: str
    error: str  # why no image of this repository could be chosen
    cells: list[tuple[str, PreviewImage]] = field(default_factory=list)  # a region each


def matrix(check: ReleaseCheck) -> list[ImageLine]:
    """Images down, regions across."""
    regions: list[str] = check.request["destination_regions"]
    lines: dict[str, ImageLine] = {}
    rows = sorted(
        PreviewImage.objects.filter(run=check.pk),
        key=lambda row: (row.source, regions.index(row.destination_region)),
    )
    for row in rows:
        name = row.source.partition("/")[2].removeprefix(f"{check.release}/")
        error = "" if row.subject == "image" else row.error
        line = lines.setdefault(name, ImageLine(name, row.source_digest, error))
        line.cells.append((STATE_OF[row.outcome], row))
    return list(lines.values())


def troubles(lines: list[ImageLine]) -> dict[str, str]:
    """One reason for each region that could not be read."""
    rows = (row for line in lines if not line.error for _, row in line.cells)
    return {row.destination_region: row.error for row in rows if row.error}


def is_stale(check: ReleaseCheck) -> bool:
    """Whether it is old, or a sync has ended since it began."""
    if not check.finished_at:
        return False
    recent = SyncRun.objects.order_by("-pk").values_list("finished_at", flat=True)[:20]
    synced_since = any(at and at > check.created_at for at in recent)
    return synced_since or check.finished_at < timezone.now() - FRESH_FOR
