"""What a sync is asked to do. It is stored with the run, and holds no secret.

A change that stored requests cannot be read by needs a new `version` and a data migration.
"""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from django.core.exceptions import ValidationError
from pydantic import Field

from portal.jobs.models import TaskRun
from syncs.models.frozen import Frozen
from syncs.models.registries import Registry
from syncs.models.selection import Selection
from syncs.validation import DEFAULT_TIMEOUT
from tool.oci.reference import Location


class Endpoint(Frozen):
    """A path in a registry. The host and the region's name are as they were at the time."""

    registry_id: int | None  # None if the registry was deleted before requests held its key
    host: str
    region: str
    path: str = ""

    @classmethod
    def at(cls, registry: Registry, path: str = "") -> Self:
        region = registry.region.name
        return cls(registry_id=registry.pk, host=registry.host, region=region, path=path)

    @property
    def location(self) -> Location:
        return Location(self.host, self.path)

    def join(self, name: str) -> Self:
        return self.changed(path=self.location.join(name).path)

    def __str__(self) -> str:
        return str(self.location)


class Options(Frozen):
    """How images are copied. The names are those of the tool's JobSpec."""

    platforms: tuple[str, ...] = ()
    no_index: bool = False
    referrers: bool = True
    overwrite: bool = True
    deep: bool = False


class Mode(StrEnum):
    """The kind of run that a request makes. Only a sync writes."""

    SYNC = "sync"
    PREVIEW = "preview"
    CHECK = "check"


class Relation(StrEnum):
    """What a run does with the one that it follows."""

    AGAIN = "again"
    RETRY = "retry"
    CONFIRM = "confirm"
    UNDO = "undo"


class Purpose(StrEnum):
    COPY = "copy"
    UNDO = "undo"  # these two put digests back, from the destination itself if it still has them
    RESTORE = "restore"


class PinnedImage(Frozen):
    """A digest chosen earlier, the tag that it goes to, and what that tag had at the time.

    With another subject than an image, it is a path where a retry selects again.
    """

    subject: str = "image"
    source: str
    digest: str
    destination: str
    expected: str  # empty if the tag was absent


class PutBack(NamedTuple):
    registry: Registry
    path: str  # a repository and a tag
    digest: str
    expected: str


class Omission(Frozen):
    source: str
    reason: str


class Follows(Frozen):
    run_id: int
    relation: Relation


class PlanLink(Frozen):
    id: int | None  # None if the plan was deleted before requests held its key
    name: str
    team_id: int | None = None


class SyncRequest(Frozen):
    version: Literal[2] = 2
    mode: Mode = Mode.SYNC
    purpose: Purpose = Purpose.COPY
    source: Endpoint
    destinations: tuple[Endpoint, ...]
    selection: Selection = Selection()
    options: Options = Options()
    timeout: int = DEFAULT_TIMEOUT
    plan: PlanLink | None = None
    follows: Follows | None = None
    taskid: str = ""  # the caller's own key
    reason: str = ""  # or a ticket, for whoever approves it
    due_at: datetime | None = None  # the time for which its plan's schedule fired
    undoes: int | None = None  # a run
    promotes: int | None = None  # the run that put its images at the source
    in_order: bool = False  # the first destination gets everything before the others get anything
    pushed: tuple[str, ...] = ()  # the repositories whose pushes started it
    two_way: bool = False  # pushes elsewhere are copied to its source, too
    storing: bool = False  # its pinned images are not all stored yet
    # These two are stored as the run's rows, and not in its request.
    images: tuple[PinnedImage, ...] = Field(default=(), exclude=True)
    left_out: tuple[Omission, ...] = Field(default=(), exclude=True)

    @classmethod
    def putting_back(cls, tags: Sequence[PutBack], purpose: Purpose) -> Self:
        places = [Endpoint.at(tag.registry, tag.path.rpartition(":")[0]) for tag in tags]
        images = tuple(
            PinnedImage(
                source=f"{place}@{tag.digest}",
                digest=tag.digest,
                destination=f"{place.host}/{tag.path}",
                expected=tag.expected,
            )
            for place, tag in zip(places, tags, strict=True)
        )
        return cls(
            purpose=purpose,
            source=places[0],
            destinations=tuple(dict.fromkeys(places)),
            options=Options(deep=True),
            images=images,
        )

    @classmethod
    def of(cls, run: TaskRun) -> Self:
        return cls.model_validate(run.request)

    def stored(self) -> dict[str, Any]:
        return {"version": self.version, **super().stored()}

    @property
    def title(self) -> str:
        regions = ", ".join(self.destination_regions)
        if self.purpose != Purpose.COPY:
            return (
                f"Undo run {self.undoes} in {regions}"
                if self.undoes
                else f"Restore tags in {regions}"
            )
        if self.plan:
            return self.plan.name
        path, renamed = self.source.path, self.destinations[0].path
        title = f"{self._subject} from {self.source.region} to {regions}"
        return title if renamed in ("", path) else f"{title} as {renamed}"

    @property
    def _subject(self) -> str:
        entries = self.selection.entries
        if self.promotes:
            return f"Promote run {self.promotes}"
        if entries:
            first = entries[0].source_in(self.source.location).partition("/")[2]
            return first if len(entries) == 1 else f"{first} and {len(entries) - 1:,} more"
        return f"{self.source.path} {', '.join(self.selection.tags.names)}".strip()

    @property
    def endpoints(self) -> list[Endpoint]:
        return [self.source, *self.destinations]

    @property
    def destination_regions(self) -> list[str]:
        return list(dict.fromkeys(each.region for each in self.destinations))

    @property
    def routes(self) -> list[tuple[Endpoint, Endpoint]]:
        """Each path that it reads, with each path that this is copied to."""
        if self.purpose != Purpose.COPY:
            return [(each, each) for each in self.destinations]
        return [
            (self.source.join(name), destination.join(renamed))
            for name, renamed in self.selection.names
            for destination in self.destinations
        ]

    @property
    def route_keys(self) -> set[tuple[object, ...]]:
        """Its routes, in a form that stays the same when a registry or a region is renamed."""
        return {(a.registry_id, a.path, b.registry_id, b.path) for a, b in self.routes}

    @property
    def rules(self) -> list[dict[str, Any]]:
        destinations = [each.location for each in self.destinations]
        rules = self.selection.rules(self.source.location, destinations)
        return [rule | {"optional": True} for rule in rules] if self.pushed else rules

    @property
    def listed_images(self) -> list[dict[str, str]]:
        """Its entries, in the form that the tool reads."""
        return [
            {
                "source": entry.source_in(self.source.location),
                "source_digest": entry.digest,
                "destination": entry.destination_in(destination.location),
            }
            for entry in self.selection.entries
            for destination in self.destinations
        ]

    @property
    def locked_paths(self) -> list[str]:
        """Plans that mirror each other take turns, or each could undo what the other copies."""
        paths = (each for route in self.routes for each in (route if self.two_way else route[1:]))
        return list(dict.fromkeys(map(str, paths)))

    @property
    def is_pinned(self) -> bool:
        """Whether its images were chosen before it was submitted."""
        follows = self.follows
        return self.purpose != Purpose.COPY or bool(follows and follows.relation != Relation.AGAIN)

    @cached_property
    def _registry_ids(self) -> dict[str, int]:
        return {each.host: each.registry_id or 0 for each in self.endpoints}

    def key_of(self, destination: str) -> tuple[int, str]:
        """The registry's id and the path of one of its destinations, given as host/path."""
        host, _, path = destination.partition("/")
        return self._registry_ids[host], path

    def as_now(self) -> Self:
        """With the hosts and regions that its registries have now."""
        registries = Registry.objects.select_related("region").in_bulk()
        by_host = {registry.host: registry for registry in registries.values()}
        endpoints = []
        for each in self.endpoints:
            if not (registry := registries.get(each.registry_id) or by_host.get(each.host)):
                raise ValidationError(f"Registry {each.host} is no longer set up.")
            endpoints.append(Endpoint.at(registry, each.path))
        return self.changed(source=endpoints[0], destinations=tuple(endpoints[1:]))

    def check_route(self) -> None:
        if self.purpose != Purpose.COPY:
            return
        destinations = [each.location for each in self.destinations]
        self.selection.check_route(self.source.location, destinations)
