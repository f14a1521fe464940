"""A request to sync a release, from the page and from the API alike."""

from functools import cached_property
from typing import Any

from django import forms

from syncs.forms.fields import PathField, RegionField, RegionsField
from syncs.models import Region
from syncs.orders import Order, release_order
from syncs.validation import DEFAULT_TIMEOUT, MAX_TIMEOUT, clean_path

SAME = {"placeholder": "Same as the source"}


class ReleaseForm(forms.Form):
    source_region = RegionField(label="Region", widget=forms.Select)
    source_product = PathField(label="Product", widget=forms.TextInput({"placeholder": "shop"}))
    source_version = PathField(label="Version", widget=forms.TextInput({"placeholder": "1.4"}))
    dst_region = RegionsField(
        label="Regions",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one destination region."},
    )
    dst_product = PathField(label="Product", required=False, widget=forms.TextInput(SAME))
    dst_version = PathField(label="Version", required=False, widget=forms.TextInput(SAME))
    timeout = forms.IntegerField(
        label="Timeout in seconds",
        required=False,
        min_value=1,
        max_value=MAX_TIMEOUT,
        widget=forms.NumberInput({"placeholder": DEFAULT_TIMEOUT}),
    )

    order: Order  # once it is valid

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("source_region", "dst_region"):
            self.fields[name].widget.choices = lambda: self.regions

    @cached_property
    def regions(self) -> list[tuple[str, str]]:
        return list(Region.objects.values_list("name", "name"))

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        product, version = data["source_product"], data["source_version"]
        renamed = clean_path(f"{data['dst_product'] or product}/{data['dst_version'] or version}")
        self.order = release_order(
            (data["source_region"], clean_path(f"{product}/{version}")),
            [(registry, renamed) for registry in data["dst_region"]],
            data["timeout"],
        )
