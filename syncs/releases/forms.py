"""Naming a release, and asking to sync it: on the pages and in the API alike."""

from functools import cached_property
from typing import Any

from django import forms
from django.db.models import QuerySet

from syncs.models import Region, Registry, SyncRun
from syncs.models.request import Endpoint, SyncRequest
from syncs.registries.fields import PathField, RegionField, RegionsField
from syncs.releases.checks import RELEASE
from syncs.rules.access import Access
from syncs.validation import DEFAULT_TIMEOUT, MAX_TIMEOUT, clean_path, clean_reason


def _text(placeholder: str, **attributes: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": placeholder, "autocomplete": "off", **attributes})


def _choices(regions: QuerySet[Region]) -> list[tuple[str, str]]:
    return list(regions.values_list("name", "name"))


def _usual_source() -> str | None:
    """That of the last sync, or else the region that was added first."""
    last = SyncRun.objects.order_by("pk").values_list("source_region", flat=True).last()
    return last or Region.objects.order_by("pk").values_list("name", flat=True).first()


class SourceForm(forms.Form):
    source_region = RegionField(label="Region", widget=forms.Select)
    source_product = PathField(label="Product", widget=_text("Such as shop", list="products"))
    source_version = PathField(label="Version", widget=_text("Such as 1.4", list="versions"))

    registry: Registry  # these two once it is valid
    release: str

    def __init__(self, *args: Any, access: Access | None = None, **kwargs: Any) -> None:
        """`access` narrows what is offered. It is `submit` that refuses the rest."""
        super().__init__(*args, **kwargs)
        self._access = access or Access()
        for field in self.fields.values():
            if isinstance(field, RegionField):
                field.widget.choices = lambda: self.regions
            elif isinstance(field, RegionsField):
                field.widget.choices = lambda: _choices(self._access.destinations())
        self.fields["source_region"].initial = _usual_source

    @cached_property
    def regions(self) -> list[tuple[str, str]]:
        return _choices(self._access.sources())

    def clean(self) -> None:
        if data := not self.errors and self.cleaned_data:
            self.release = clean_path(f"{data['source_product']}/{data['source_version']}")
            self.registry = data["source_region"]


class ReleaseForm(SourceForm):
    dst_region = RegionsField(
        label="Regions",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one destination region."},
    )
    dst_product = PathField(label="Product", required=False, widget=_text("Same as the source"))
    dst_version = PathField(label="Version", required=False, widget=_text("Same as the source"))
    timeout = forms.IntegerField(
        label="Timeout in seconds",
        required=False,
        min_value=1,
        max_value=MAX_TIMEOUT,
        widget=forms.NumberInput({"placeholder": DEFAULT_TIMEOUT}),
    )

    reason = forms.CharField(
        label="Reason or ticket", required=False, widget=_text("For whoever approves it")
    )

    request: SyncRequest  # once it is valid

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        data = self.cleaned_data
        product = data["dst_product"] or data["source_product"]
        path = clean_path(f"{product}/{data['dst_version'] or data['source_version']}")
        self.request = SyncRequest(
            source=Endpoint.at(self.registry, self.release),
            destinations=tuple(Endpoint.at(registry, path) for registry in data["dst_region"]),
            selection=RELEASE,
            timeout=data["timeout"] or DEFAULT_TIMEOUT,
            reason=clean_reason(data["reason"]),
        )
        self.request.check_route()
