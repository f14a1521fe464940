"""Where a user or a team may ship. Regions are compared by key, and paths by whole segments."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Self

from django.contrib.auth.models import User
from django.db.models import QuerySet

from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from portal.jobs.queue import Forbidden
from syncs.models import Grant, Region, Registry, Tag, Team
from syncs.models.request import Endpoint, Purpose, SyncRequest
from syncs.rules.members import by_role


class Place(NamedTuple):
    region_id: int | None
    path: str

    def holds(self, other: "Place") -> bool:
        inside = not self.path or f"{other.path}/".startswith(f"{self.path}/")
        return self.region_id == other.region_id and inside


class Access:
    """The grants of a user or a team as they are now. With None for grants, it is site-wide."""

    def __init__(self, holder: str = "", grants: QuerySet[Grant] | None = None) -> None:
        self.holder = holder
        self.is_site_wide = grants is None
        columns = ("source_region", "source_path", "destination_region", "destination_path")
        rows = () if grants is None else grants.values_list(*columns)
        self._routes = [(Place(*row[:2]), Place(*row[2:])) for row in rows]

    @classmethod
    def of_user(cls, user: User) -> Self:
        if by_role(user, "syncs.start_sync"):
            return cls()
        return cls(user.username, Grant.objects.filter(team__members=user))

    @classmethod
    def of_team(cls, team_id: int) -> Self:
        team = Team.objects.filter(pk=team_id).first()
        holder = f"Team {team}" if team else "The plan's team, which was deleted,"
        return cls(holder, Grant.objects.filter(team=team_id))

    @classmethod
    def of(cls, caller: Caller, request: SyncRequest | None = None) -> Self:
        """A plan that starts by itself acts with its team's grants."""
        if caller.user:
            return cls.of_user(caller.user)
        team_id = request.plan.team_id if request and request.plan else None
        return cls.of_team(team_id) if team_id and caller.trigger != Trigger.COMMAND else cls()

    def refusal(self, request: SyncRequest) -> str:
        """Names the first grant that the request needs and lacks."""
        for source, destination in () if self.is_site_wide else request.routes:
            if request.purpose != Purpose.COPY:
                if not self.may_write(destination):
                    return f"{self.holder} has no grant to {_named(destination)}."
            elif not self.may_copy(source, destination):
                return f"{self.holder} has no grant from {_named(source)} to {_named(destination)}."
        return ""

    def allows(self, request: SyncRequest) -> bool:
        return not self.refusal(request)

    def require(self, request: SyncRequest) -> None:
        if refusal := self.refusal(request):
            raise Forbidden(refusal)

    def require_tags(self, tags: Iterable[Tag]) -> None:
        for tag in () if self.is_site_wide else tags:
            if not self.may_change(tag):
                raise Forbidden(f"{self.holder} has no grant to {_named(_repository_of(tag))}.")

    def may_change(self, tag: Tag) -> bool:
        return self.is_site_wide or self.may_write(_repository_of(tag))

    def may_copy(self, source: Endpoint, destination: Endpoint) -> bool:
        return self.is_site_wide or any(
            start.holds(self._place(source)) and end.holds(self._place(destination))
            for start, end in self._routes
        )

    def may_read(self, source: Endpoint) -> bool:
        return self.is_site_wide or any(
            start.holds(self._place(source)) for start, _ in self._routes
        )

    def may_write(self, destination: Endpoint) -> bool:
        return self.is_site_wide or any(
            end.holds(self._place(destination)) for _, end in self._routes
        )

    def sources(self) -> QuerySet[Region]:
        return self._among(Region.objects.all(), 0)

    def destinations(self) -> QuerySet[Region]:
        return self._among(Region.objects.filter(source_only=False), 1)

    def ships_to(self, region: Region) -> bool:
        return self.is_site_wide or any(end.region_id == region.pk for _, end in self._routes)

    def _among(self, regions: QuerySet[Region], end: int) -> QuerySet[Region]:
        granted = {route[end].region_id or 0 for route in self._routes}
        return regions if self.is_site_wide else regions.filter(pk__in=granted)

    @cached_property
    def _region_ids(self) -> dict[int | None, int]:
        return dict(Registry.objects.values_list("pk", "region"))

    def _place(self, endpoint: Endpoint) -> Place:
        return Place(self._region_ids.get(endpoint.registry_id), endpoint.path)


def _repository_of(tag: Tag) -> Endpoint:
    return Endpoint.at(tag.registry, tag.repository)


def _named(endpoint: Endpoint) -> str:
    return f"{endpoint.region}/{endpoint.path}".rstrip("/")
