from django import forms

from portal.ui.forms import RecordForm
from syncs.models import Grant, Team
from syncs.registries.fields import PathField


class TeamForm(RecordForm[Team]):
    class Meta:
        model = Team
        fields = ["name", "members", "group", "approves"]


class GrantForm(forms.ModelForm[Grant]):
    class Meta:
        model = Grant
        fields = ["source_region", "source_path", "destination_region", "destination_path"]
        field_classes = {"source_path": PathField, "destination_path": PathField}
