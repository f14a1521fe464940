from functools import reduce
from operator import or_

from django import forms
from django.db.models import (
    BigIntegerField,
    F,
    Max,
    Min,
    Prefetch,
    Q,
    QuerySet,
    prefetch_related_objects,
)
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce

from portal.filters import ListFilter, NameField, OneOf
from portal.jobs.models import Status, TaskRun, Trigger
from portal.paging import Cursor
from syncs.history.search import ways_to_match
from syncs.models import ImageResult, RunRegion, SyncRun
from syncs.models.runs import Outcome


class RunFilter(ListFilter[SyncRun]):
    model = SyncRun
    time_field = "created_at"
    columns = {
        "plan": "plan",
        "actor": "actor",
        "status": "status",
        "region": "regions__name",
        "trigger": "trigger",
    }

    status = OneOf(Status)
    region = NameField(RunRegion, "name")
    plan = NameField(SyncRun, "plan")
    actor = NameField(TaskRun, "actor", label="Person")
    trigger = OneOf(Trigger)

    def page(self, cursor: Cursor) -> list[SyncRun]:
        leader = next(iter(self.wanted()), None)
        # A run lies in three tables. Only the id in the leader's own is in its index's order.
        in_parent = RawSQL(f"{TaskRun._meta.db_table}.id", [], BigIntegerField())
        key = {None: F("pk"), "plan": F("pk"), "regions__name": F("regions__run")}
        runs = self.led_by(leader).alias(position=key.get(leader, in_parent))
        if during := self.during("created_at"):
            ids = TaskRun.objects.filter(during).aggregate(
                low=Min(F("id") + 0, default=0), high=Max(F("id") + 0, default=0)
            )
            runs = runs.filter(position__range=(ids["low"], ids["high"]))
        return list(cursor.by_id(runs, "position").defer("request", "claims")[: cursor.reach])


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
        rows = cursor.by_time(self.led_by(None)).alias(time=Coalesce("at", "at"))
        rows = rows.order_by(*cursor.order("time", "pk"))
        firsts = (Q(pk__in=rows.filter(way).values("pk")[: cursor.reach]) for way in ways)
        return self._first(reduce(or_, firsts), cursor)

    def _first(self, condition: Q, cursor: Cursor) -> list[ImageResult]:
        rows = ImageResult.objects.filter(condition).alias(time=Coalesce("at", "at"))
        return list(rows.order_by(*cursor.order("time", "pk"))[: cursor.reach])


class TraceFilter(ImageFilter):
    """Lists nothing until it is asked for something."""

    def page(self, cursor: Cursor) -> list[ImageResult]:
        return super().page(cursor) if self.cleaned_data["q"] else []
