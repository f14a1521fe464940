"""Records to and from plain data, through the admin's forms. For `apply` and the API."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from portal.audit.changes import one_change
from portal.ui.forms import Record, RecordForm
from syncs.models import Destination, Region, Registry, SyncPlan, Team
from syncs.models.image_list import list_line
from syncs.models.plans import words
from syncs.plans.forms import LISTS, PlanForm, check_destinations
from syncs.validation import at_field, clean_path
from tool.protocol.fields import Fields


def save_entry(
    form_class: type[RecordForm[Record]], record: Record, entry: dict[str, Any], **ready: Any
) -> dict[str, str]:
    """A key that the entry leaves out keeps its value. `ready` holds values for the form as is.

    Returns the consequences, which the caller must have confirmed before it commits.
    """
    data, given = forms.model_to_dict(record), Fields(entry, "It", entry)
    for name, field in form_class.base_fields.items():
        if name in ready or name not in entry:
            continue
        if isinstance(field, forms.BooleanField):
            data[name] = given.flag(name, data[name])
        else:
            data[name] = entry[name] if isinstance(entry[name], int) else given.text(name)
    form = form_class(data | ready, instance=record)
    if form.errors:
        raise ValidationError(form.errors.as_data())
    form.save()
    return form.warnings


@one_change()
def save_plan(plan: SyncPlan, entry: dict[str, Any]) -> None:
    given, known = Fields(entry, "It", entry), _registries_by_name()
    ready: dict[str, Any] = {key: "\n".join(given.texts(key)) for key in LISTS if key in entry}
    if not isinstance(entry.get("images", ""), str):  # a text goes to the form as it is
        ready["images"] = "\n".join(_image(each) for each in given.items("images"))
    if source := given.text("source"):
        with at_field("source"):
            registry, path = _registry_and_path(source, known)
        ready |= {"source": registry.pk, "source_path": path or given.text("source_path")}
    if "team" in entry:
        with at_field("team"):
            ready["team"] = Team.named(name).pk if (name := given.text("team").strip()) else None
    save_entry(PlanForm, plan, entry, **ready)
    with at_field("destinations"):
        stored = plan.destinations.select_related("registry__region")
        places = [_registry_and_path(text, known) for text in given.texts("destinations")]
        if "destinations" in entry and places != [(each.registry, each.path) for each in stored]:
            stored.delete()
            # The plan was saved above, so the audit trail has these as a part of that change.
            Destination.objects.bulk_create(
                Destination(plan=plan, registry=registry, path=path) for registry, path in places
            )
        check_destinations(plan, list(stored.all()))


def plan_entry(plan: SyncPlan) -> dict[str, Any]:
    """The reverse of `save_plan`."""
    destinations = [f"{d.registry.host}/{d.path}".rstrip("/") for d in plan.destinations.all()]
    return {
        **forms.model_to_dict(plan),
        **{key: words(getattr(plan, key)) for key in LISTS},
        "images": list(map(str, plan.selection().entries)),
        "team": plan.team.name if plan.team else None,
        "source": str(plan.source_location),
        "destinations": destinations,
        "next_due": plan.next_due,
    }


def _image(entry: object) -> str:
    if isinstance(entry, str):
        return entry
    given = Fields(entry, "An image", ("source", "destination"))
    return list_line(given.text("source"), given.text("destination"))


def _registries_by_name() -> dict[str, Registry]:
    """By host, and each default by its region's name."""
    registries = Registry.objects.select_related("region")
    defaults = {each.region.name.lower(): each for each in registries if each.is_default}
    return defaults | {each.host: each for each in registries}


def _registry_and_path(text: str, known: dict[str, Registry]) -> tuple[Registry, str]:
    """Reads "REGION/path" or "HOST/path"."""
    head, _, path = text.strip().partition("/")
    registry = known.get(head.strip().lower())
    return registry or Region.named(head).default_registry(), clean_path(path)
