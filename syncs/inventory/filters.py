from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.db.models import Q, QuerySet, prefetch_related_objects
from django.db.models.lookups import In

from portal.history.filters import ListFilter, OneOf
from portal.history.indexes import SORTED_TIME, Unindexed
from portal.history.paging import Cursor
from syncs.history.search import digest_starts, split_host
from syncs.models import Region, Registry, Tag
from syncs.models.inventory import SEARCHED, UNLISTED, State


class TagFilter(ListFilter[Tag]):
    RECENT = 2000

    model = Tag
    columns = {"state": "state"}

    q = forms.CharField(label="Path or digest", required=False, max_length=900)
    region = forms.CharField(required=False, max_length=60, widget=forms.Select)
    state = OneOf(State)

    def visible_fields(self) -> list[forms.BoundField]:
        names = Region.objects.values_list("name", "name")
        self.fields["region"].widget.choices = [("", "Any"), *names]
        return super().visible_fields()

    def clean_region(self) -> str:
        name: str = self.cleaned_data["region"]
        return name and Region.named(name).name

    def limits(self, time_field: str = "") -> Q:
        limits = super().limits(time_field) & ~Q(state=UNLISTED)
        if region := self.cleaned_data["region"]:
            ids = list(Registry.objects.filter(region__name=region).values_list("pk", flat=True))
            # Only a search names a time field, and that is to stay on its own index.
            limits &= Q(In(Unindexed("registry"), ids)) if time_field else Q(registry__in=ids)
        return limits

    def rows(self) -> QuerySet[Tag]:
        return super().rows().filter(reduce(or_, self._ways_to_match(), Q()))

    def page(self, cursor: Cursor) -> list[Tag]:
        ways = self._ways_to_match()
        in_order = cursor.by_time(super().rows()).values("pk")
        # What is common fills a page from the nearest rows. For the rest, sorting is less work.
        nearest = in_order[: self.RECENT if ways else cursor.limit]
        found = self.fetch(nearest, cursor, reduce(or_, ways, Q()))
        if ways and len(found) < cursor.limit:
            first, *others = (self._page_of(way, cursor) for way in ways)
            found = self.fetch(first.union(*others), cursor)
        prefetch_related_objects(found, "registry__region")
        return found

    def _page_of(self, way: Q, cursor: Cursor) -> QuerySet[Any, Any]:
        tags = Tag.objects.alias(time=SORTED_TIME).filter(way, self.limits("time"), **self.wanted())
        page = cursor.by_time(tags, "time").values("pk")[: cursor.limit]
        return Tag.objects.filter(pk__in=page).values("pk")

    def _ways_to_match(self) -> list[Q]:
        if not (text := self.cleaned_data["q"].lower()):
            return []
        starts, is_digest = digest_starts(text)
        ways = [
            _beginning(field, start) for field in ("digest", "found_digest") for start in starts
        ]
        if is_digest:
            return ways
        host, path = split_host(text)
        if host:
            ways.append(_beginning("path_key", path) & Q(registry__host=host))
        fields = ["path_key"] if "/" in text else ["path_key", "name_key"]
        return ways + [_beginning(field, text) for field in fields]


def _beginning(field: str, text: str) -> Q:
    return Q(**{f"{field}__prefix": text}) & SEARCHED[field]
