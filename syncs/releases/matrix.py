"""A release check's findings as a table."""

from dataclasses import dataclass

from syncs.models import PreviewImage, ReleaseCheck
from syncs.models.images import RETRIABLE, Cause
from syncs.models.request import SyncRequest

REFUSALS = (Cause.BLOCKED, Cause.UNSIGNED, Cause.IMMUTABLE)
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
    cells: list[tuple[str, PreviewImage | None]]  # a region each; empty if it never got this tag


def matrix(check: ReleaseCheck) -> list[ImageLine]:
    """Images down, regions across."""
    regions = SyncRequest.of(check).destination_regions
    lines: dict[str, ImageLine] = {}
    for row in PreviewImage.objects.filter(run=check.pk).order_by("source"):
        name = row.source.partition("/")[2].removeprefix(f"{check.release}/")
        error = "" if row.subject == "image" else row.error
        if name not in lines:
            lines[name] = ImageLine(name, row.source_digest, error, [("", None)] * len(regions))
        state = row.cause if row.cause in REFUSALS else STATE_OF[row.outcome]
        lines[name].cells[regions.index(row.destination_region)] = state, row
    return list(lines.values())


def troubles(lines: list[ImageLine]) -> dict[str, str]:
    """One reason for each region that could not be read."""
    rows = (row for line in lines if not line.error for _, row in line.cells if row)
    return {
        row.destination_region: row.error for row in rows if row.error and row.cause in RETRIABLE
    }
