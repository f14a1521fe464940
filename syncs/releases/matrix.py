"""A release check's findings as a table."""

from dataclasses import dataclass, field

from syncs.models import PreviewImage, ReleaseCheck
from syncs.models.request import SyncRequest

STATE_OF = {
    "unchanged": "in sync",
    "changed": "different",
    "new": "missing",
    "failed": "unreachable",
    "pending": "checking",
}


@dataclass
class ImageLine:
    name: str
    digest: str
    error: str  # why no image of this repository could be chosen
    cells: list[tuple[str, PreviewImage]] = field(default_factory=list)  # a region each


def matrix(check: ReleaseCheck) -> list[ImageLine]:
    """Images down, regions across."""
    regions = SyncRequest.of(check).destination_regions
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
