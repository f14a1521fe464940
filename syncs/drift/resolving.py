"""What an operator does about drift: restore the recorded digest, or accept what is there.

Both take each tag's id with the digest that the operator saw there, so that neither acts on a
change that nobody has looked at.
"""

from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.db import transaction

from portal.audit.trail import record_each
from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.models import UNFINISHED, TaskRun
from syncs.inventory.update import InventoryUpdate
from syncs.models import Tag
from syncs.models.request import Omission, Purpose, PutBack, SyncRequest
from syncs.rules.access import Access
from syncs.runs.submit import submit

MAX_TAGS = 900
Seen = Mapping[int, str]


def restore(seen: Seen, caller: Caller) -> TaskRun:
    """Starts a sync that puts back each tag's recorded digest."""
    caller.require("syncs.start_sync", "restore tags")
    with queue.locked():
        chosen = _as_seen(seen)
        Access.of(caller).require_tags(chosen)
        left_out = tuple(
            Omission(
                source=str(tag), reason=f"It is {_state_of(tag)}: there is nothing to restore."
            )
            for tag in chosen
            if not tag.can_be_restored
        )
        if not (tags := [tag for tag in chosen if tag.can_be_restored]):
            raise ValidationError(f"{left_out[0].source}: {left_out[0].reason}")
        images = [PutBack(tag.registry, tag.path, tag.digest, tag.found_digest) for tag in tags]
        request = SyncRequest.putting_back(images, Purpose.RESTORE).changed(left_out=left_out)
        unfinished = TaskRun.objects.filter(status__in=UNFINISHED, request__purpose=Purpose.RESTORE)
        for run in unfinished:  # as after a second click
            if set(run.syncrun.images.values_list("destination", flat=True)) == set(map(str, tags)):
                return run
        [run] = submit([request], caller)
        details = (
            {"digest": {"from": t.found_digest, "to": t.digest}, "run": str(run)} for t in tags
        )
        record_each("restore", zip(tags, details, strict=True), caller.user)
    return run


@transaction.atomic
def accept(seen: Seen, reason: str, caller: Caller) -> None:
    """Makes what was found under each tag, or its absence, what the inventory expects."""
    caller.require("syncs.start_sync", "accept drift")
    if not (reason := reason.strip()):
        raise ValidationError({"reason": "Say why this is accepted."})
    Access.of(caller).require_tags(tags := _as_seen(seen))
    inventory = InventoryUpdate([(tag.registry_id, tag.path) for tag in tags])
    for tag in (tags := _as_seen(seen)):  # again, now that nothing else can change them
        if not tag.can_be_accepted:
            raise ValidationError(f"{tag} is {_state_of(tag)}, which cannot be accepted.")
        inventory.accept(inventory[tag.registry_id, tag.path], caller.display_name, reason)
    details = ({"digest": {"from": t.digest, "to": t.found_digest}, "reason": reason} for t in tags)
    record_each("accept", zip(tags, details, strict=True), caller.user)
    inventory.save()


def _as_seen(seen: Seen) -> list[Tag]:
    if not 0 < len(seen) <= MAX_TAGS:
        raise ValidationError(f"Choose 1 to {MAX_TAGS} tags.")
    tags = Tag.objects.select_related("registry__region").in_bulk(seen)
    for tag_id, digest in seen.items():
        if not (tag := tags.get(tag_id)):
            raise ValidationError(f"The inventory has no tag number {tag_id}.")
        if tag.found_digest != digest:
            raise ValidationError(f"{tag} has changed since you looked. Look at it again.")
    return list(tags.values())


def _state_of(tag: Tag) -> str:
    if tag.damage:
        return "missing blobs"
    return tag.get_state_display().lower() or "no longer in the inventory"
