"""Failed syncs that still need somebody. One is open until its images are in place."""

from django.db import transaction

from portal.audit.trail import record
from portal.jobs.callers import Caller
from portal.jobs.models import Status
from syncs.models import OpenFailure, Registry, SyncRun
from syncs.models.images import IN_PLACE, Subject
from syncs.models.request import Purpose, SyncRequest
from syncs.rules.access import Access


def update_failures(sync: SyncRun, request: SyncRequest) -> None:
    """Call when a sync ends. Its images that are in place have closed their failures already."""
    if sync.selected:
        _close_paths_selected_from(sync, request)
    if sync.status != Status.FAILED:
        return
    unplaced = sync.images.exclude(outcome__in=IN_PLACE).values_list("destination", flat=True)
    keys = {request.key_of(destination) for destination in unplaced}
    if not (keys or sync.selected):
        keys = {request.key_of(str(destination)) for _, destination in request.routes}
    registries = set(Registry.objects.values_list("pk", flat=True))
    OpenFailure.objects.bulk_create(
        (
            OpenFailure(registry_id=key[0], path=key[1], run=sync)
            for key in keys
            if key[0] in registries
        ),
        update_conflicts=True,
        unique_fields=["registry", "path"],
        update_fields=["run"],
    )


def _close_paths_selected_from(sync: SyncRun, request: SyncRequest) -> None:
    """A failure to select in a repository ends when a sync selects an image for it.

    Under a prefix, that sync must have covered all of the prefix.
    """
    registries = {each.registry_id for each in request.destinations}
    paths = OpenFailure.objects.filter(registry__in=registries).exclude(path__contains=":")
    if not (failures := list(paths)):
        return
    selected = sync.images.filter(subject=Subject.IMAGE).values_list("destination", flat=True)
    repositories = {request.key_of(each.rpartition(":")[0]) for each in selected}
    whole = {(destination.registry_id, destination.path) for _, destination in request.routes}
    covered = repositories | (whole if repositories and request.purpose == Purpose.COPY else set())
    closed = [each.pk for each in failures if (each.registry_id, each.path) in covered]
    OpenFailure.objects.filter(pk__in=closed).delete()


@transaction.atomic
def dismiss(sync: SyncRun, caller: Caller) -> None:
    caller.require("syncs.start_sync", "dismiss failures")
    Access.of(caller).require(SyncRequest.of(sync))
    if sync.open_failures.all().delete()[0]:
        record("dismiss", sync, actor=caller.user, details={"title": sync.title})
