"""Syncs that follow from an earlier run: running it again, retrying it, confirming a preview."""

from django.core.exceptions import ValidationError

from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.models import TaskRun
from syncs.models import PreviewImage, SyncRun
from syncs.models.request import Follows, Mode, Relation, SyncRequest
from syncs.runs.submit import submit


def run_again(run: SyncRun, caller: Caller) -> TaskRun:
    """Does what the run was asked to do, whatever its plan says by now, and selects anew."""
    return submit([_following(run, Relation.AGAIN)], caller)[0]


def retry_failed(run: SyncRun, caller: Caller) -> TaskRun:
    """Sends the run's failed images again, with the digests that it had selected."""
    if not (run.is_finished and run.selected and run.failed):
        raise ValidationError(f"{run} has no failed images to retry.")
    return submit([_following(run, Relation.RETRY)], caller)[0]


def confirm(dry_run: TaskRun, caller: Caller) -> TaskRun:
    """Syncs the digests that a preview or a check showed. Asked twice, it gives the same run."""
    request = _following(dry_run, Relation.CONFIRM)
    with queue.locked():  # so that a newer check can't delete the findings meanwhile
        images = PreviewImage.objects.to_confirm(dry_run)
        if not (dry_run.is_finished and images.exists()):
            raise ValidationError("There is nothing to sync here. Look again for a fresh result.")
        if dry_run.kind == Mode.CHECK:
            behind = set(images.values_list("destination_region", flat=True))
            destinations = tuple(each for each in request.destinations if each.region in behind)
            request = request.changed(destinations=destinations)
        return submit([request], caller)[0]


def _following(run: TaskRun, relation: Relation) -> SyncRequest:
    follows = Follows(run_id=run.pk, relation=relation)
    return SyncRequest.of(run).changed(mode=Mode.SYNC, follows=follows, taskid="", due_at=None)
