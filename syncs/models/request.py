"""What a sync is asked to do. It is stored with the run, and holds no secret.

A change that stored requests cannot be read by needs a new `version` and a data migration.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from portal.jobs.models import TaskRun
from syncs.models.registries import Registry
from syncs.validation import DEFAULT_TIMEOUT, check_route
from tool.oci.reference import Location


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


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


class Tags(Frozen):
    """The fields of the tool's TagSelection."""

    names: tuple[str, ...] = ()
    globs: tuple[str, ...] = ()
    regex: str = ""
    exclude: tuple[str, ...] = ()
    versions: str = ""
    highest: int | None = None
    newest: int | None = None


class Selection(Frozen):
    """Which images under the source's path are wanted."""

    prefix: bool = True  # the repositories under the path, and not the one of that name
    repositories: tuple[str, ...] = ()  # just these under the path, with no need for a catalog
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    tags: Tags = Tags()

    def rules(self, source: Location, destinations: list[Location]) -> list[dict[str, Any]]:
        """In the form that the tool reads."""
        shared = self.model_dump(mode="json", include={"include", "exclude"})
        shared |= {"prefix": self.prefix and not self.repositories, "tags": self.tags.stored()}
        return [
            {
                "source": str(source.join(name)),
                "destinations": [str(each.join(name)) for each in destinations],
                **shared,
            }
            for name in self.repositories or [""]
        ]


class Options(Frozen):
    """How images are copied. The names are those of the tool's JobSpec."""

    platforms: tuple[str, ...] = ()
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


class Follows(Frozen):
    run_id: int
    relation: Relation


class PlanLink(Frozen):
    id: int | None  # None if the plan was deleted before requests held its key
    name: str


class SyncRequest(Frozen):
    version: Literal[2] = 2
    mode: Mode = Mode.SYNC
    source: Endpoint
    destinations: tuple[Endpoint, ...]
    selection: Selection = Selection()
    options: Options = Options()
    timeout: int = DEFAULT_TIMEOUT
    plan: PlanLink | None = None
    follows: Follows | None = None
    taskid: str = ""  # the caller's own key
    due_at: datetime | None = None  # the time for which its plan's schedule fired

    @classmethod
    def of(cls, run: TaskRun) -> Self:
        return cls.model_validate(run.request)

    def stored(self) -> dict[str, Any]:
        return {"version": self.version, **super().stored()}

    @property
    def title(self) -> str:
        if self.plan:
            return self.plan.name
        path, renamed = self.source.path, self.destinations[0].path
        title = f"{path} from {self.source.region} to {', '.join(self.destination_regions)}"
        return title if renamed in ("", path) else f"{title} as {renamed}"

    @property
    def endpoints(self) -> list[Endpoint]:
        return [self.source, *self.destinations]

    @property
    def destination_regions(self) -> list[str]:
        return list(dict.fromkeys(each.region for each in self.destinations))

    @property
    def routes(self) -> list[tuple[Endpoint, Endpoint]]:
        """Each path that it reads, with each path that this is copied to."""
        return [
            (self.source.join(name), destination.join(name))
            for name in self.selection.repositories or [""]
            for destination in self.destinations
        ]

    @property
    def rules(self) -> list[dict[str, Any]]:
        destinations = [each.location for each in self.destinations]
        return self.selection.rules(self.source.location, destinations)

    def check_route(self) -> None:
        destinations = [each.location for each in self.destinations]
        check_route(self.source.location, destinations, prefix=self.selection.prefix)
