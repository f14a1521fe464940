from functools import cached_property, reduce
from operator import or_
from typing import Any

from django import forms
from django.db.models import BigIntegerField, F, Prefetch, Q, QuerySet, prefetch_related_objects
from django.db.models.expressions import RawSQL
from django.db.models.lookups import Exact
from django.http import QueryDict

from portal.history.filters import ListFilter, NameField, OneOf
from portal.history.indexes import SORTED_TIME, Unindexed
from portal.history.paging import Cursor
from portal.jobs.filters import BaseRunFilter
from portal.jobs.models import TaskRun
from syncs.history.search import digest_starts, parts_matching, ways_to_match
from syncs.models import ImageResult, RunRegion, SyncRun
from syncs.models.images import Outcome


class RunFilter(BaseRunFilter[SyncRun]):
    model = SyncRun
    columns = {
        "plan": "plan_name",
        "actor": "actor",
        "region": "regions__name",
        "to_region": "regions__written",
        "from_region": "source_region",
        "status": "status",
        "trigger": "trigger",
    }
    field_order = ["status", "region", "from_region", "to_region", "plan"]

    region = NameField(RunRegion, "name", label="From or to region")
    from_region = NameField(SyncRun, "source_region")
    to_region = NameField(RunRegion, "written")
    plan = NameField(SyncRun, "plan_name")

    def visible_fields(self) -> list[forms.BoundField]:
        """`region` is for the API and for links."""
        return [each for each in super().visible_fields() if each.name != "region" or each.value()]

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("region") and self.cleaned_data.get("to_region"):
            self.add_error("region", "Give this or a destination region, not both.")
        return super().clean()

    def position(self) -> Any:
        """A run lies in three tables, and the databases do not see that its three ids are one."""
        table = self.table_of(self.leading_columns[0]) if self.leading_columns else SyncRun
        if table is TaskRun:
            return RawSQL(f"{TaskRun._meta.db_table}.id", [], BigIntegerField())
        return F("regions__run" if table is RunRegion else "pk")


class ImageFilter(ListFilter[ImageResult]):
    RECENT = 2000

    model = ImageResult
    columns = {"region": "destination_region", "outcome": "outcome"}

    q = forms.CharField(label="Digest or image name", required=False, max_length=900)
    outcome = OneOf(Outcome)
    region = NameField(ImageResult, "destination_region", label="To region")

    def rows(self) -> QuerySet[ImageResult]:
        text = self.cleaned_data["q"]
        return (
            super()
            .rows()
            .filter(reduce(or_, ways_to_match(text), _has_part(text)) if text else Q())
        )

    def page(self, cursor: Cursor) -> list[ImageResult]:
        found = self._find(cursor)
        prefetch_related_objects(found, Prefetch("run", SyncRun.objects.only("actor", "trigger")))
        parts = parts_matching(self.cleaned_data["q"])
        prefetch_related_objects(found, Prefetch("parts", parts, to_attr="matching_parts"))
        return found

    def _find(self, cursor: Cursor) -> list[ImageResult]:
        in_order = cursor.by_time(super().rows()).values("pk")
        if not (text := self.cleaned_data["q"]):
            return self.fetch(in_order[: cursor.limit], cursor)
        # What is common fills a page from the nearest rows. For the rest, sorting is less work.
        ways = ways_to_match(text)
        found = self.fetch(in_order[: self.RECENT], cursor, reduce(or_, ways, _has_part(text)))
        if len(found) == cursor.limit:
            return found
        outcome = self.cleaned_data["outcome"]
        indexed = Q(outcome__in=[outcome] if outcome else Outcome.values)  # each index starts so
        by_part = Q(_has_part(text), Exact(Unindexed("outcome"), outcome) if outcome else Q())
        first, *others = (self._best(way & indexed, cursor) for way in ways)
        others += [self._best(by_part, cursor)] if digest_starts(text)[0] else []
        return self.fetch(first.union(*others), cursor)

    def _best(self, way: Q, cursor: Cursor) -> QuerySet[Any, Any]:
        """The ids of a page of those that match in this way, from its index alone."""
        region = self.cleaned_data["region"]
        rows = ImageResult.objects.alias(time=SORTED_TIME).filter(
            way,
            self.limits("time"),
            Exact(Unindexed("destination_region"), region) if region else Q(),
        )
        page = cursor.by_time(rows, "time").values("pk")[: cursor.limit]
        return ImageResult.objects.filter(pk__in=page).values("pk")  # a union's parts take no limit


def _has_part(text: str) -> Q:
    return Q(pk__in=parts_matching(text).values("result"))


class TraceFilter(ImageFilter):
    """Lists copies unless it is asked for another outcome, and nothing without a search."""

    def __init__(self, data: QueryDict) -> None:
        data = data.copy()
        data.setdefault("outcome", Outcome.COPIED)
        super().__init__(data)

    def page(self, cursor: Cursor) -> list[ImageResult]:
        return super().page(cursor) if self.cleaned_data["q"] else []

    @cached_property
    def parts_unknown(self) -> bool:
        """Whether a digest is sought, and some copies are older than the record of their parts."""
        if not (self.is_valid() and digest_starts(self.cleaned_data["q"])[0]):
            return False
        oldest = ImageResult.objects.filter(outcome=Outcome.COPIED).order_by("at", "pk").first()
        return bool(oldest and oldest.referrers_sent is None)
