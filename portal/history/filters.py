"""The forms that narrow a list of history. Its page and its export use the same one."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from django import forms
from django.contrib.admin.utils import get_fields_from_path
from django.core.exceptions import ValidationError
from django.db.models import Case, Model, Q, QuerySet, TextChoices, When
from django.db.models.lookups import Exact
from django.utils import timezone

from portal.history.indexes import SORTED_TIME, Unindexed, distinct_values
from portal.history.paging import Cursor

Row = TypeVar("Row", bound=Model)
EARLIEST, LATEST = date(1900, 1, 1), date(9000, 1, 1)  # so that any time zone can be applied
MAX_SELECTION = 900
RARE = 2000  # rows


class DayField(forms.DateField):
    """A date in any spelling that can be read only one way."""

    SPELLINGS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")
    widget = forms.DateInput({"type": "date"})

    def to_python(self, value: Any) -> date | None:
        if not (text := unicodedata.normalize("NFKC", str(value or "")).strip()):
            return None
        readings = self._readings(text) if len(text) < 40 else set()
        if len(readings) == 1:
            return readings.pop()
        if readings:
            either = " or ".join(f"{day.day} {day:%B}" for day in sorted(readings))
            raise ValidationError(f"“{text}” could be {either}. Write it as YYYY-MM-DD.")
        raise ValidationError(f"{text[:40]!r} is not a date. Write it as YYYY-MM-DD.")

    def prepare_value(self, value: Any) -> Any:
        """A browser's date box shows only YYYY-MM-DD."""
        with suppress(ValidationError):
            return self.to_python(value)
        return value

    def _readings(self, text: str) -> set[date]:
        text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
        words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-/.,年月日]", " ", text.lower()).split()
        readings = set()
        for spelling in self.SPELLINGS:
            try:
                readings.add(datetime.strptime(" ".join(words), spelling).date())  # noqa: DTZ007
            except ValueError:
                continue
        return readings


class DateRangeForm(forms.Form):
    """Two optional dates, both included."""

    start = DayField(label="From", required=False)
    end = DayField(label="To", required=False)

    def clean(self) -> dict[str, Any]:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and end < start:
            self.add_error("end", f"The range ends on {end}, before it starts on {start}.")
        return self.cleaned_data

    def during(self, field: str) -> Q:
        """The condition that a time lies on these days, in the active time zone."""
        condition = Q()
        if start := self.cleaned_data["start"]:
            condition &= Q(**{f"{field}__gte": _midnight(start)})
        if end := self.cleaned_data["end"]:
            condition &= Q(**{f"{field}__lt": _midnight(end, days_later=1)})
        return condition


def _midnight(day: date, days_later: int = 0) -> datetime:
    day = min(max(day, EARLIEST), LATEST) + timedelta(days_later)
    return datetime.combine(day, time.min, timezone.get_current_timezone())


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        values = value if isinstance(value, list | tuple) else [value or ""]
        texts = [text for each in values for text in str(each).replace(",", " ").split()]
        if not all(text.isdecimal() and len(text) < 18 for text in texts):
            raise ValidationError("A selection is a list of row numbers.")
        if len(texts) > MAX_SELECTION:
            raise ValidationError(f"Select up to {MAX_SELECTION} rows, or use a filter.")
        return [int(text) for text in texts]


class OneOf(forms.ChoiceField):
    def __init__(self, choices: type[TextChoices], **kwargs: Any) -> None:
        super().__init__(choices=[("", "Any"), *choices.choices], required=False, **kwargs)
        known = ", ".join(choices.values)
        self.error_messages["invalid_choice"] = f"“%(value)s” is not one of {known}."

    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower()


class NameField(forms.CharField):
    """A name in an indexed column of history, which suggests those that it holds."""

    def __init__(self, model: type[Model], column: str, **kwargs: Any) -> None:
        super().__init__(required=False, max_length=300, **kwargs)
        self._source = (model, column)
        self.widget.attrs |= {"list": f"known-{column}", "autocomplete": "off"}

    @cached_property  # each form has its own copy of the field
    def known(self) -> list[str]:
        return distinct_values(*self._source)

    def clean(self, value: Any) -> str:
        name: str = super().clean(value)
        if not name or name in self.known:
            return name
        return next((known for known in self.known if known.lower() == name.lower()), name)


class ListFilter(DateRangeForm, Generic[Row]):
    model: type[Row]
    time_field = "at"
    columns: ClassVar[dict[str, str]]  # each form field's column, the most telling first

    ids = IdsField(required=False)

    def visible_fields(self) -> list[forms.BoundField]:
        return sorted(super().visible_fields(), key=lambda field: field.name in ("start", "end"))

    def rows(self) -> QuerySet[Row]:
        """All that match, in no order."""
        return self.model._default_manager.filter(self.limits(), **self.wanted())

    def wanted(self) -> dict[str, Any]:
        values = {column: self.cleaned_data[name] for name, column in self.columns.items()}
        return {column: value for column, value in values.items() if value}

    def limits(self, time_field: str = "") -> Q:
        ids = self.cleaned_data["ids"]
        return self.during(time_field or self.time_field) & (Q(pk__in=ids) if ids else Q())

    @cached_property
    def leading_columns(self) -> list[str]:
        """The columns whose index finds a page: a rare value's, or those of the first's table."""
        wanted = self.wanted()
        if len(wanted) < 2:
            return list(wanted)
        for column, value in wanted.items():
            if not self.model._default_manager.filter(**{column: value})[RARE:].exists():
                return [column]
        table = self.table_of(next(iter(wanted)))
        return [column for column in wanted if self.table_of(column) is table]

    def table_of(self, column: str) -> type[Model]:
        return get_fields_from_path(self.model, column)[-1].model

    def indexed_rows(self) -> QuerySet[Row]:
        """The same as `rows`, with no poor choice of index left to SQLite."""
        checks = (
            Q(**{column: value})
            if column in self.leading_columns
            else Exact(Unindexed(column), value)
            for column, value in self.wanted().items()
        )
        return self.model._default_manager.filter(self.limits(), *checks)

    def page(self, cursor: Cursor) -> list[Row]:
        """A page's worth of rows from the cursor on, and one more if there is one."""
        return self.fetch(cursor.by_time(self.indexed_rows()).values("pk")[: cursor.limit], cursor)

    def fetch(self, ids: QuerySet[Any, Any], cursor: Cursor, check: Q | None = None) -> list[Row]:
        """Rows by their ids, which an index alone can find: PostgreSQL then picks that one."""
        rows = self.model._default_manager.filter(pk__in=ids).alias(time=SORTED_TIME)
        if check:  # in a CASE, or the planner may start from its matches and find the ids for each
            rows = rows.filter(Case(When(check, then=True), default=False))
        return list(cursor.by_time(rows, "time")[: cursor.limit])
