"""What the forms that ask for one sync share: on the pages and in the API alike."""

from functools import cache, cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from syncs.models import Region, SyncRun
from syncs.models.request import Endpoint, SyncRequest
from syncs.models.selection import Selection
from syncs.registries.fields import RegionField, RegionsField
from syncs.rules.access import Access
from syncs.validation import DEFAULT_TIMEOUT, MAX_TIMEOUT, clean_reason


def text_input(placeholder: str, **attributes: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": placeholder, "autocomplete": "off", **attributes})


def _choices(regions: QuerySet[Region]) -> list[tuple[str, str]]:
    return list(regions.values_list("name", "name"))


def _usual_source() -> str | None:
    """That of the last sync, or else the region that was added first."""
    last = SyncRun.objects.order_by("pk").values_list("source_region", flat=True).last()
    return last or Region.objects.order_by("pk").values_list("name", flat=True).first()


class RegionForm(forms.Form):
    source_region: forms.Field = RegionField(
        label="Region", widget=forms.Select, initial=_usual_source
    )

    def __init__(self, *args: Any, access: Access | None = None, **kwargs: Any) -> None:
        """`access` narrows what is offered. It is `submit` that refuses the rest."""
        super().__init__(*args, **kwargs)
        self.access = access or Access()
        self.fields["source_region"].widget.choices = lambda: self.regions

    @cached_property
    def regions(self) -> list[tuple[str, str]]:
        return _choices(self.access.sources())


class SyncForm(RegionForm):
    dst_region = RegionsField(
        label="Regions",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one destination region."},
    )
    first_region = forms.CharField(label="First region", required=False, widget=forms.Select)
    timeout = forms.IntegerField(
        label="Timeout in seconds",
        required=False,
        min_value=1,
        max_value=MAX_TIMEOUT,
        widget=forms.NumberInput({"placeholder": DEFAULT_TIMEOUT}),
    )
    reason = forms.CharField(
        label="Reason or ticket", required=False, widget=text_input("For whoever approves it")
    )

    request: SyncRequest  # once it is valid

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = cache(lambda: _choices(self.access.destinations()))
        self.fields["dst_region"].widget.choices = offered
        self.fields["first_region"].widget.choices = lambda: [("", "All at once"), *offered()]

    def choose(self) -> tuple[Endpoint, Selection, str]:
        """The source, what is wanted from it, and the path that this goes to in each region."""
        raise NotImplementedError

    def clean(self) -> None:
        if self.errors:
            return
        source, selection, path = self.choose()
        destinations = [Endpoint.at(each, path) for each in self.cleaned_data["dst_region"]]
        if first := self.cleaned_data["first_region"].lower():
            destinations.sort(key=lambda each: each.region.lower() != first)
            if destinations[0].region.lower() != first:
                raise ValidationError({"first_region": "Choose one of the destination regions."})
        self.request = SyncRequest(
            source=source,
            destinations=tuple(destinations),
            selection=selection,
            in_order=bool(first),
            timeout=self.cleaned_data["timeout"] or DEFAULT_TIMEOUT,
            reason=clean_reason(self.cleaned_data["reason"]),
        )
        self.request.check_route()
