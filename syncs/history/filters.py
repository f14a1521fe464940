from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.db.models import (
    BigIntegerField,
    F,
    Prefetch,
    Q,
    QuerySet,
    prefetch_related_objects,
)
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce

from portal.filters import ListFilter, NameField, OneOf
from portal.jobs.filters import BaseRunFilter
from portal.jobs.models import TaskRun
from portal.paging import Cursor
from syncs.history.search import ways_to_match
from syncs.models import ImageResult, RunRegion, SyncRun
from syncs.models.runs import Outcome


class RunFilter(BaseRunFilter[SyncRun]):
    model = SyncRun
    columns = {
        "plan": "plan",
        "actor": "actor",
        "status": "status",
        "region": "regions__name",
        "trigger": "trigger",
    }
    field_order = ["status", "region", "plan"]

    region = NameField(RunRegion, "name")
    plan = NameField(SyncRun, "plan")

    def position(self) -> Any:
        """A run lies in three tables, and the databases do not see that its three ids are one."""
        if self.leader in (None, "plan"):
            return F("pk")
        if self.leader == "regions__name":
            return F("regions__run")
        return RawSQL(f"{TaskRun._meta.db_table}.id", [], BigIntegerField())


class ImageFilter(ListFilter[ImageResult]):
    RECENT = 2000

    model = ImageResult
    columns = {"region": "destination_region", "outcome": "outcome"}

    q = forms.CharField(label="Digest or image name", required=False, max_length=900)
    outcome = OneOf(Outcome)
    region = NameField(ImageResult, "destination_region", label="To region")

    def rows(self) -> QuerySet[ImageResult]:
        text = self.cleaned_data["q"]
        return super().rows().filter(reduce(or_, ways_to_match(text)) if text else Q())

    def page(self, cursor: Cursor) -> list[ImageResult]:
        found = self._find(cursor)
        prefetch_related_objects(found, Prefetch("run", SyncRun.objects.only("actor", "trigger")))
        return found

    def _find(self, cursor: Cursor) -> list[ImageResult]:
        in_order = cursor.by_time(super().rows())
        if not (text := self.cleaned_data["q"]):
            return list(in_order[: cursor.reach])
        # What is common fills a page from the nearest rows. For the rest, sorting is less work.
        ways = ways_to_match(text)
        nearest = Q(pk__in=in_order.values("pk")[: self.RECENT])
        found = self._first(nearest & reduce(or_, ways), cursor)
        if len(found) == cursor.reach:
            return found
        rows = _sorted(
            cursor.by_time(ImageResult.objects.filter(self.limits(), *self.checks(None))), cursor
        )
        firsts = (Q(pk__in=rows.filter(way).values("pk")[: cursor.reach]) for way in ways)
        return self._first(reduce(or_, firsts), cursor)

    def _first(self, condition: Q, cursor: Cursor) -> list[ImageResult]:
        return list(_sorted(ImageResult.objects.filter(condition), cursor)[: cursor.reach])


class TraceFilter(ImageFilter):
    """Lists nothing until it is asked for something."""

    def page(self, cursor: Cursor) -> list[ImageResult]:
        return super().page(cursor) if self.cleaned_data["q"] else []


def _sorted(rows: QuerySet[ImageResult], cursor: Cursor) -> QuerySet[ImageResult]:
    """By time, in a way that no index gives: else the database may walk all history in order."""
    return rows.alias(time=Coalesce("at", "at")).order_by(*cursor.order("time", "pk"))
