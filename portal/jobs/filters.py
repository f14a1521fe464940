"""Filters over runs, which are listed in the order of their numbers."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from django import forms
from django.db.models import F, Max, Min, Q, QuerySet

from portal.history.filters import ListFilter, NameField, OneOf
from portal.history.paging import Cursor
from portal.jobs.models import Status, TaskRun, Trigger

Run = TypeVar("Run", bound=TaskRun)
MAX_ID_SKEW = 3000  # numbers follow the clock to within this many runs: more than a batch holds


class BaseRunFilter(ListFilter[Run]):
    time_field = "created_at"

    status = OneOf(Status)
    actor = NameField(TaskRun, "actor", label="Person")
    trigger = OneOf(Trigger)

    def page(self, cursor: Cursor) -> list[Run]:
        return list(self.in_order(cursor).defer("request", "locked_paths")[: cursor.limit])

    def in_order(self, cursor: Cursor) -> QuerySet[Run]:
        """Ordered by their `position`, which is their number."""
        runs: QuerySet[Any] = self.indexed_rows().annotate(position=self.position())
        if during := self.during(self.time_field):
            runs = runs.filter(position__range=_numbers_of(TaskRun.objects.filter(during)))
        return cursor.by_id(runs, "position")

    def position(self) -> Any:
        """The run's number, as the leading index has it."""
        return F("pk")


def _numbers_of(runs: QuerySet[TaskRun]) -> tuple[int, int]:
    """The runs of some days as a span of numbers, which every index can go to."""
    first = runs.order_by("created_at")[:MAX_ID_SKEW].aggregate(pk=Min("pk", default=0))
    last = runs.order_by("-created_at")[:MAX_ID_SKEW].aggregate(pk=Max("pk", default=0))
    return first["pk"], last["pk"]


class JobFilter(BaseRunFilter[TaskRun]):
    """Runs of any kind but the hidden. `q` is a run's number, a person, or text of a recent run."""

    RECENT = 10_000

    model = TaskRun
    columns = {"actor": "actor", "status": "status", "kind": "kind", "trigger": "trigger"}

    kind = forms.CharField(required=False, max_length=20)
    q = forms.CharField(required=False, max_length=300)

    def __init__(self, data: Any, hidden_kinds: Sequence[str] = ()) -> None:
        super().__init__(data)
        self.hidden_kinds = hidden_kinds

    def clean(self) -> dict[str, Any]:
        data, people = super().clean(), self.fields["actor"]
        text = data.get("q", "")
        if number := re.fullmatch(r"(?:run *|#)?([0-9]{1,17})", text, re.IGNORECASE):
            data |= {"q": "", "ids": [int(number[1])]}
        elif text and isinstance(people, NameField) and people.clean(text) in people.known:
            data |= {"q": "", "actor": people.clean(text)}
        return data

    def limits(self, time_field: str = "") -> Q:
        limits = super().limits(time_field) & ~Q(kind__in=self.hidden_kinds)
        if self.cleaned_data["kind"] in self.hidden_kinds:
            return Q(pk__in=[])
        if text := self.cleaned_data["q"]:
            newest = TaskRun.objects.aggregate(pk=Max("pk", default=0))["pk"]
            said = Q(title__icontains=text) | Q(message__icontains=text)
            limits &= Q(pk__gt=newest - self.RECENT) & said
        return limits
