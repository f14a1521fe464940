from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.urls import reverse_lazy

from portal.jobs.queue import Forbidden
from portal.ui.forms import RecordForm
from portal.ui.time_zones import clean_zone
from syncs.cron import clean_cron
from syncs.models import Destination, Registry, SyncPlan
from syncs.models.plans import words
from syncs.models.request import Endpoint, SyncRequest
from syncs.registries.fields import ImagesField, PathField
from syncs.rules.access import Access
from syncs.rules.checks import check_request

LISTS = ("repositories", "include", "exclude", "tags", "exclude_tags", "platforms")
SHOWS_NEXT_TIMES = {
    "class": "vTextField",
    "hx-get": reverse_lazy("admin:next_times"),
    "hx-trigger": "input delay:300ms",
    "hx-include": "#id_schedule, #id_time_zone",
    "hx-target": ".field-next_times .readonly",
}


class RegistryChoice(forms.ModelChoiceField[Registry]):
    def __init__(self, queryset: QuerySet[Registry], **kwargs: Any) -> None:
        super().__init__(queryset.select_related("region"), **kwargs)  # each label names it


class PlanForm(RecordForm[SyncPlan]):
    class Meta:
        model = SyncPlan
        fields = [
            *("name", "team", "source", "source_path", "scope", "images", *LISTS),
            *("tag_regex", "versions", "highest", "newest"),
            *("referrers", "overwrite", "deep", "timeout", "schedule", "time_zone"),
            *("in_order", "on_push"),
        ]
        field_classes = {"source": RegistryChoice, "source_path": PathField, "images": ImagesField}
        widgets = {
            **{name: forms.Textarea({"rows": 1, "class": "list"}) for name in LISTS},
            "images": forms.Textarea(
                {"rows": 3, "class": "vLargeTextField", "spellcheck": "false"}
            ),
            **dict.fromkeys(["schedule", "time_zone"], forms.TextInput(SHOWS_NEXT_TIMES)),
        }
        help_texts = {
            "time_zone": f"The schedule's, such as Asia/Shanghai. Empty: {settings.TIME_ZONE}."
        }

    def clean(self) -> None:
        super().clean()
        for name in self.cleaned_data.keys() & LISTS:  # the same list, written otherwise
            if words(self.cleaned_data[name]) == words(stored := getattr(self.instance, name)):
                self.cleaned_data[name] = stored

    def clean_schedule(self) -> str:
        return clean_cron(self.cleaned_data["schedule"])

    def clean_time_zone(self) -> str:
        return clean_zone(self.cleaned_data["time_zone"])


class DestinationForm(forms.ModelForm[Destination]):
    class Meta:
        model = Destination
        fields = ["registry", "path"]
        field_classes = {"registry": RegistryChoice, "path": PathField}


def check_destinations(plan: SyncPlan, destinations: list[Destination]) -> None:
    if not destinations:
        raise ValidationError("A plan needs at least one destination.")
    locations = [destination.location for destination in destinations]
    try:
        selection = plan.selection()
    except ValidationError:  # the plan's own form shows that
        return
    selection.check_route(plan.source_location, locations)
    request = SyncRequest(
        source=Endpoint.at(plan.source, plan.source_path),
        destinations=tuple(Endpoint.at(d.registry, d.location.path) for d in destinations),
        selection=selection,
    )
    try:
        check_request(request, Access.of_team(plan.team_id) if plan.team_id else Access())
    except Forbidden as error:
        raise ValidationError(str(error)) from None


class DestinationFormSet(forms.BaseInlineFormSet):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        if self.instance.source_id and not any(self.errors):
            kept = [form for form in self.forms if form.cleaned_data.get("DELETE") is False]
            check_destinations(self.instance, [form.instance for form in kept])
