"""Which images a request wants."""

from typing import Any

from django.core.exceptions import ValidationError

from syncs.models.frozen import Frozen
from syncs.models.image_list import Entry, check_entries
from syncs.validation import check_distinct, check_route
from tool.oci.reference import Location

MAX_COPIES = 20_000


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
    entries: tuple[Entry, ...] = ()  # exactly these images, in place of all the above

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each name that it reads below the source, with the name that this is copied to."""
        listed = dict.fromkeys((each.repository, each.to_repository) for each in self.entries)
        return list(listed) or [(name, name) for name in self.repositories or [""]]

    @property
    def size(self) -> int:
        """How many images or repositories it names."""
        return len(self.entries or self.repositories)

    def check_route(self, source: Location, destinations: list[Location]) -> None:
        if (copies := self.size * len(destinations)) > MAX_COPIES:
            raise ValidationError(
                f"Its names and destinations make {copies:,} pairs, and a sync can have up to "
                f"{MAX_COPIES:,}. Split it, or choose by a prefix."
            )
        if not self.entries:
            check_route(source, destinations, prefix=self.prefix)
            return
        check_distinct(destinations)
        for destination in destinations:
            check_entries(self.entries, source, destination)

    def rules(self, source: Location, destinations: list[Location]) -> list[dict[str, Any]]:
        """In the form that the tool reads."""
        if self.entries:
            return []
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
