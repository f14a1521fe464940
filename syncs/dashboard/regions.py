"""How each region stands against the inventory."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, OuterRef, Subquery

from portal.jobs.models import Status
from syncs.models import Region, Tag, Verification
from syncs.models.inventory import DRIFT, NOT_CLEAN, region_has_tags


@dataclass(frozen=True)
class RegionState:
    region: Region
    is_written: bool  # Transship has put something there
    tags: dict[str, int]  # those that are not in place, by state
    last_id: int | None  # these three of its last verification that ran to an end
    last_status: str | None
    verified_at: datetime | None

    @property
    def has_drift(self) -> bool:
        return any(state in self.tags for state in DRIFT)

    @property
    def status(self) -> str:
        if self.has_drift:
            return "drifted"
        if self.tags or self.last_status == Status.FAILED:
            return "unreachable"
        return "in place" if self.last_id else "not verified"


def region_states() -> list[RegionState]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    unclean = Tag.objects.filter(state__in=NOT_CLEAN).values_list("registry__region", "state")
    for region_id, state, number in unclean.annotate(Count("pk")):
        counts[region_id][state] = number
    ended = Verification.objects.filter(
        region=OuterRef("pk"), status__in=[Status.SUCCEEDED, Status.FAILED]
    ).order_by("-pk")
    regions = Region.objects.annotate(
        is_written=region_has_tags(),
        last_id=Subquery(ended.values("pk")[:1]),
        last_status=Subquery(ended.values("status")[:1]),
        verified_at=Subquery(ended.values("finished_at")[:1]),
    )
    return [
        RegionState(r, r.is_written, dict(counts[r.pk]), r.last_id, r.last_status, r.verified_at)
        for r in regions
    ]
