"""A release check's findings as a table."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator

from syncs.models import PreviewImage, ReleaseCheck
from syncs.models.images import Cause
from syncs.models.request import SyncRequest

CELLS_A_PAGE, LINES_A_PAGE = 600, 100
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


def page_of(check: ReleaseCheck, number: str | None) -> Page[Any]:
    """The sources of a page of images, those that are behind first."""
    columns = len(SyncRequest.of(check).destination_regions)
    sources = check.release_lines.order_by("-is_behind", "source").values_list("source", flat=True)
    return Paginator(sources, max(min(CELLS_A_PAGE // columns, LINES_A_PAGE), 1)).get_page(number)


def matrix(check: ReleaseCheck, sources: list[str]) -> list[ImageLine]:
    """These images down, regions across."""
    regions = SyncRequest.of(check).destination_regions
    lines: dict[str, ImageLine] = {}
    rows = PreviewImage.objects.filter(run=check.pk, source__in=sources)
    for row in sorted(rows, key=lambda row: sources.index(row.source)):
        name = row.source.partition("/")[2].removeprefix(f"{check.release}/")
        error = "" if row.subject == "image" else row.error
        if name not in lines:
            lines[name] = ImageLine(name, row.source_digest, error, [("", None)] * len(regions))
        state = row.cause if row.cause in REFUSALS else STATE_OF[row.outcome]
        lines[name].cells[regions.index(row.destination_region)] = state, row
    return list(lines.values())
