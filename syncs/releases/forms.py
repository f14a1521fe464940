"""Naming a release, and asking to sync it."""

from django import forms
from django.core.exceptions import ValidationError

from syncs.models import Registry
from syncs.models.plans import words
from syncs.models.request import Endpoint
from syncs.models.selection import Selection, Tags
from syncs.registries.fields import PathField
from syncs.releases.checks import RELEASE
from syncs.runs.forms import RegionForm, SyncForm, text_input
from syncs.validation import clean_path, tool_errors
from tool.oci.reference import check_tag


class SourceForm(RegionForm):
    source_product = PathField(label="Product", widget=text_input("Such as shop", list="products"))
    source_version = PathField(label="Version", widget=text_input("Such as 1.4", list="versions"))

    registry: Registry  # these two once it is valid
    release: str

    def clean(self) -> None:
        if data := not self.errors and self.cleaned_data:
            self.release = clean_path(f"{data['source_product']}/{data['source_version']}")
            self.registry = data["source_region"]


class ReleaseForm(SyncForm):
    source_product = PathField(label="Product", widget=text_input("Such as shop", list="products"))
    source_version = PathField(
        label="Version", required=False, widget=text_input("Such as 1.4", list="versions")
    )
    tags = forms.CharField(
        required=False,
        max_length=10_000,
        widget=text_input("The newest build"),
        help_text="Name tags, such as 2.3.0, to copy those. The version may then be left empty.",
    )
    dst_product = PathField(
        label="Product", required=False, widget=text_input("Same as the source")
    )
    dst_version = PathField(
        label="Version", required=False, widget=text_input("Same as the source")
    )

    def clean_tags(self) -> tuple[str, ...]:
        if self.cleaned_data["tags"] and not words(self.cleaned_data["tags"]):
            raise ValidationError("This names no tag.")
        with tool_errors():
            return tuple(map(check_tag, words(self.cleaned_data["tags"])))

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("source_version") == "" and data.get("tags") == ():
            self.add_error("source_version", "This field is required.")
        super().clean()

    def choose(self) -> tuple[Endpoint, Selection, str]:
        data = self.cleaned_data
        product, version = data["source_product"], data["source_version"]
        return (
            Endpoint.at(data["source_region"], clean_path(f"{product}/{version}")),
            Selection(tags=Tags(names=data["tags"])) if data["tags"] else RELEASE,
            clean_path(f"{data['dst_product'] or product}/{data['dst_version'] or version}"),
        )
