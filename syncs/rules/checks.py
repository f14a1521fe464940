"""The checks that a request passes when it is submitted, and again when each attempt starts."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet

from portal.audit.trail import record
from portal.jobs.callers import Caller
from portal.jobs.kinds import CannotStart
from portal.jobs.models import TaskRun, Trigger
from portal.jobs.queue import Forbidden
from syncs.models import Region, Registry, Tag
from syncs.models.request import SyncRequest
from syncs.rules.access import Access

REFUSED = "Refused:"  # begins the message of a run that a grant or a rule stopped


def destination_regions(request: SyncRequest) -> QuerySet[Region]:
    """The regions that its destinations are in now."""
    registries = Registry.objects.filter(pk__in={d.registry_id or 0 for d in request.destinations})
    return Region.objects.filter(pk__in=registries.values("region"))


def check_request(request: SyncRequest, access: Access) -> None:
    if region := destination_regions(request).filter(source_only=True).first():
        raise Forbidden(f"Region {region} is source only: nothing may be copied to it.")
    access.require(request)


def check_again(run: TaskRun, request: SyncRequest) -> None:
    """Grants, roles and rules may have changed while the run waited."""
    user = User.objects.filter(pk=run.actor_id, is_active=True).first() if run.actor_id else None
    try:
        if run.actor_id and not user:
            raise Forbidden(f"The account of {run.actor} is no longer active.")
        check_request(request, Access.of(Caller(user, Trigger(run.trigger)), request))
    except Forbidden as error:
        raise CannotStart(f"{REFUSED} {error}") from None


def record_refused_start(run: TaskRun) -> None:
    """Call when a run ends: an entry from `check_again` itself would be rolled back."""
    if run.message.startswith(REFUSED):
        record("refuse", run, actor=run.actor, details={"title": run.title, "reason": run.message})


def rules_for_tool(request: SyncRequest) -> dict[str, Any]:
    """The rules that are checked for each image, as the keys of the tool's job."""
    ids = {each.registry_id for each in request.destinations}
    registries = Registry.objects.select_related("region").in_bulk(ids)
    signed_by: dict[str, str] = {}
    immutable: dict[str, dict[str, str]] = {}
    for destination in request.destinations:
        registry = registries[destination.registry_id]
        if registry.region.signed_by:
            signed_by[registry.host] = registry.region.signed_by
        if registry.region.immutable_tags:
            tags = Tag.objects.filter(registry=registry).exclude(digest="")
            if destination.path:
                tags = tags.filter(path_key__prefix=destination.path)
            immutable.setdefault(registry.host, {}).update(tags.values_list("path", "digest"))
    return {"signed_by": signed_by, "immutable": immutable}
