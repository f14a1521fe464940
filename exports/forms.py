from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.forms.utils import flatatt
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from exports.formats import FORMATS
from exports.logs import LOG_TYPES
from portal.history.filters import DateRangeForm, ListFilter
from portal.ui.time_zones import clean_zone, time_zones


class NameChoice(forms.ChoiceField):
    """One of some names, in any letter case."""

    widget = forms.RadioSelect

    def __init__(self, what: str, names: Collection[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._what, self._names = what, names

    def clean(self, value: Any) -> str:
        text = str(value or "").strip()
        if text.lower() not in self._names:
            known = ", ".join(self._names)
            raise ValidationError(f"{text[:60]!r} is not {self._what}. Use one of {known}.")
        return text.lower()


class LongSelect(forms.Select):
    """Django renders a template for each option, which takes 50 ms for the time zones."""

    default = ""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        value = value or self.default
        chosen = ((key, " selected" * (key == value), label) for key, label in self.choices)
        options = format_html_join("", '<option value="{}"{}>{}</option>', chosen)
        attributes = flatatt(self.build_attrs(self.attrs, attrs) | {"name": name})
        return format_html("<select{}>{}</select>", attributes, options)


class ExportForm(DateRangeForm):
    """Besides its own fields, it takes those of the chosen log's filter."""

    log_type = NameChoice("a log type", list(LOG_TYPES), label="Log")
    format = NameChoice(
        "a format", list(FORMATS), choices=[(name, each.label) for name, each in FORMATS.items()]
    )
    timezone = forms.CharField(label="Time zone", widget=LongSelect, required=False)

    def __init__(self, user: User, data: Mapping[str, Any] | None = None) -> None:
        zone = timezone.get_current_timezone_name()
        super().__init__(data, initial={"log_type": "runs", "format": "xlsx", "timezone": zone})
        self.user = user
        self.filters: dict[str, Any] = {}
        self.list_filter = self._list_filter()
        self.fields["timezone"].widget.choices = [(name, name) for name in time_zones()]
        self.fields["timezone"].widget.default = zone
        offered = [self.data["log_type"]] if self.list_filter else LOG_TYPES
        self.fields["log_type"].widget.choices = [
            (name, LOG_TYPES[name].label) for name in offered if LOG_TYPES[name].allows(user)
        ]

    def _list_filter(self) -> ListFilter[Any] | None:
        """What came from a list besides the dates, for a page that asks for a correction."""
        if not (log := LOG_TYPES.get(self.data.get("log_type", ""))):
            return None
        names = log.filter.base_fields.keys() - DateRangeForm.base_fields
        sent = log.filter(self.data)
        form = log.filter(initial={name: sent[name].data for name in names})
        form.fields = {name: field for name, field in form.fields.items() if name in names}
        return form if any(form.initial.values()) else None

    def clean_timezone(self) -> str:
        return clean_zone(self.cleaned_data["timezone"] or self.initial["timezone"])

    def clean_log_type(self) -> str:
        name: str = self.cleaned_data["log_type"]
        if not LOG_TYPES[name].allows(self.user):
            raise PermissionDenied(f"Your role does not let you export the {name} log.")
        return name

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            form = LOG_TYPES[self.cleaned_data["log_type"]].filter(self.data)
            if not form.is_valid():
                raise ValidationError(
                    [
                        f"{form[name].label}: {' '.join(map(str, e))}"
                        for name, e in form.errors.items()
                    ]
                )
            given = {name: value for name, value in form.cleaned_data.items() if value}
            # Selected rows are exported even if they have since ceased to match the list's filter.
            ids = given.get("ids")
            self.filters = {"ids": ids} if ids else {name: str(v) for name, v in given.items()}
        return self.cleaned_data
