"""What a change to a registry does to its region's releases, and to plans."""

from collections.abc import Collection

from django.db.models import Q
from django.utils.text import Truncator

from syncs.models import Registry, SyncPlan


def needed_defaults(leaving: Collection[Registry]) -> list[str]:
    """Why these stored registries cannot all give up their place: others would have no default."""
    staying = Registry.objects.exclude(pk__in=[each.pk for each in leaving])
    return [
        f"{each.host} is the default registry of {each.region}. "
        f"First make another one the default, such as {heir.host}."
        for each in leaving
        if each.is_default and (heir := staying.filter(region=each.region_id).first())
    ]


def consequences(stored: Registry | None, edited: Registry) -> dict[str, str]:
    found = {}
    default = edited.region.registries.filter(is_default=True).exclude(pk=edited.pk).first()
    if edited.is_default and default:
        found["is_default"] = (
            f"Releases of {edited.region} will be read from and written to {edited.host}, "
            f"and no longer {default.host}."
        )
    if stored and stored.region != edited.region:
        left = f" {stored.region} will have no registry." if stored.is_default else ""
        found["region"] = f"{edited.host} moves from {stored.region} to {edited.region}.{left}"
    if stored and str(stored) != str(edited) and (plans := _plans_using(stored)):
        found["plans"] = f"These plans will use {edited} in place of {stored}: {plans}."
    return found


def _plans_using(registry: Registry) -> str:
    plans = SyncPlan.objects.filter(Q(source=registry) | Q(destinations__registry=registry))
    return Truncator(", ".join(plans.distinct().values_list("name", flat=True))).chars(1000)
