from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from syncs.lists.promotions import placed_by
from syncs.models import SyncRun
from syncs.models.image_list import parse_list
from syncs.models.request import Endpoint, SyncRequest
from syncs.models.selection import Selection
from syncs.registries.fields import ImagesField, PathField
from syncs.runs.forms import SyncForm, text_input
from syncs.validation import at_field

EXAMPLE = "pay/api:2.3.0\npay/web:2.3.0@sha256:…\npay/cron:build-812 -> pay/cron:2.3.0"


class ListForm(SyncForm):
    images = ImagesField(
        widget=forms.Textarea({"rows": 8, "placeholder": EXAMPLE, "spellcheck": "false"}),
        help_text="One a line. A digest wins over its tag. An arrow renames or retags the copy.",
    )
    dst_path = PathField(label="Under the path", required=False, widget=text_input("None"))

    def choose(self) -> tuple[Endpoint, Selection, str]:
        data = self.cleaned_data
        source = Endpoint.at(data["source_region"])
        with at_field("images"):
            if not (entries := parse_list(data["images"], source.location)):
                raise ValidationError("This names no image.")
        return source, Selection(entries=entries), data["dst_path"]


class PromotionForm(SyncForm):
    source_region = forms.CharField(label="Region", required=False, widget=forms.Select)
    dst_path = PathField(label="Path", required=False, widget=text_input("Same as the source"))

    def __init__(self, *args: Any, run: SyncRun, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.run = run
        written = SyncRequest.of(run).destination_regions
        self.fields["source_region"].widget.choices = [(name, name) for name in written]

    def choose(self) -> tuple[Endpoint, Selection, str]:
        source, entries = placed_by(self.run, self.cleaned_data["source_region"])
        return source, Selection(entries=entries), self.cleaned_data["dst_path"] or source.path

    def clean(self) -> None:
        super().clean()
        if not self.errors:
            self.request = self.request.changed(promotes=self.run.pk)
