"""Syncs that follow from an earlier run: running it again, retrying, confirming and undoing it."""

from collections.abc import Collection, Iterable

from django.core.exceptions import ValidationError

from portal.jobs.callers import Caller
from portal.jobs.models import UNFINISHED, Batch, TaskRun
from syncs.models import PreviewImage, Registry, SyncRun
from syncs.models.images import IN_PLACE, ImageRow, Outcome
from syncs.models.request import (
    Follows,
    Mode,
    Omission,
    PinnedImage,
    Purpose,
    PutBack,
    Relation,
    SyncRequest,
)
from syncs.runs.submit import submit
from tool.protocol.events import UNREADABLE
from tool.units import count


def run_again(run: SyncRun, caller: Caller) -> TaskRun:
    """Does what the run was asked to do, whatever its plan says by now, and selects anew."""
    request = _following(run, Relation.AGAIN)
    if request.purpose != Purpose.COPY:
        raise ValidationError(f"{run} put digests back, so it has nothing to select again.")
    return submit([request.changed(reason="")], caller)[0]  # the old one was for other digests


def retry_failed(run: SyncRun, caller: Caller) -> TaskRun:
    """Sends what the run did not get in place, with the digests that it had selected.

    A run is retried once: asked twice, this gives the same retry.
    """
    rows = run.images.exclude(outcome__in=IN_PLACE).order_by("pk")
    if not (run.is_finished and run.may_be_retried):
        raise ValidationError(f"{run} has no failed images to retry.")
    return submit([_following(run, Relation.RETRY, rows)], caller)[0]


def confirm(dry_run: TaskRun, caller: Caller, regions: Collection[str] | None = None) -> TaskRun:
    """Syncs the digests that a preview or a check showed, to all its regions or to these.

    Asked twice, it gives the same run.
    """
    return submit([_confirmation(dry_run, regions)], caller)[0]


def unconfirmed(batch: Batch) -> list[TaskRun]:
    """Its finished previews that found something to sync."""
    previews = batch.runs.filter(kind=Mode.PREVIEW, followers=None).exclude(status__in=UNFINISHED)
    return [run for run in previews.order_by("pk") if PreviewImage.objects.to_confirm(run).exists()]


def confirm_batch(batch: Batch, caller: Caller) -> list[TaskRun]:
    if not (previews := unconfirmed(batch)):
        raise ValidationError("No preview of this batch has anything left to sync.")
    return submit([_confirmation(each) for each in previews], caller, Batch())


def _confirmation(dry_run: TaskRun, regions: Collection[str] | None = None) -> SyncRequest:
    # Each is read once, and the images last, as a newer check may delete the findings meanwhile.
    omitted = list(dry_run.left_out.filter(pinned=True).order_by("pk").values("source", "reason"))
    images = list(PreviewImage.objects.to_confirm(dry_run).order_by("pk"))
    if not (dry_run.is_finished and images):
        raise ValidationError("There is nothing to sync here. Look again for a fresh result.")
    asked = SyncRequest.of(dry_run)
    if regions is not None:
        images = [each for each in images if each.destination_region in regions]
        if not (wanted := {each.destination_region for each in images}):
            raise ValidationError("Choose at least one region that is behind.")
        destinations = tuple(each for each in asked.destinations if each.region in wanted)
        asked = asked.changed(destinations=destinations)
    request = _following(dry_run, Relation.CONFIRM, images, asked)
    return request.changed(left_out=tuple(Omission(**each) for each in omitted))


def undo(run: SyncRun, caller: Caller, mode: Mode = Mode.SYNC) -> TaskRun:
    """Puts back each digest that the run replaced. The tags that it created stay."""
    caller.require("syncs.start_sync", "undo runs")
    if not run.is_finished:
        raise ValidationError(f"{run} is still {run.status}. Cancel it or let it finish first.")
    asked = SyncRequest.of(run)
    registries = Registry.objects.select_related("region").in_bulk()
    images, omitted = [], []
    for row in run.images.filter(outcome__in=[Outcome.COPIED, Outcome.UNSETTLED]).order_by("pk"):
        registry_id, path = asked.key_of(row.destination)
        if row.outcome == Outcome.UNSETTLED:
            reason = f"Whether run {run.pk} wrote it is not known yet."
        elif not row.previous_digest:
            reason = f"Run {run.pk} created this tag, so it stays: an undo deletes nothing."
        elif row.previous_digest == UNREADABLE:
            reason = f"The digest that run {run.pk} replaced could not be read."
        elif not row.replaced:
            continue
        elif registry := registries.get(registry_id):
            images.append(PutBack(registry, path, row.replaced, row.digest))
            continue
        else:
            reason = "Its registry is no longer set up."
        omitted.append(Omission(source=row.destination, reason=reason))
    if not images:
        stay = (
            f" {count(len(omitted), 'tag')} would stay as they are. {omitted[0].reason}"
            if omitted
            else ""
        )
        raise ValidationError(f"{run} replaced no digest that can be put back.{stay}")
    request = SyncRequest.putting_back(images, Purpose.UNDO).changed(
        mode=mode,
        timeout=asked.timeout,
        undoes=run.pk,
        follows=Follows(run_id=run.pk, relation=Relation.UNDO),
        left_out=tuple(omitted),
    )
    return submit([request], caller)[0]


def _following(
    run: TaskRun,
    relation: Relation,
    rows: Iterable[ImageRow] = (),
    asked: SyncRequest | None = None,
) -> SyncRequest:
    """The run's request with these images pinned, for its registries as they are now."""
    asked = asked or SyncRequest.of(run)
    request = asked.as_now()
    hosts = {
        old.host: new.host for old, new in zip(asked.endpoints, request.endpoints, strict=True)
    }

    def as_now(reference: str) -> str:
        host, slash, path = reference.partition("/")
        return f"{hosts.get(host, host)}{slash}{path}"

    def source_of(row: ImageRow) -> str:
        own_copy = f"{row.destination.rpartition(':')[0]}@{row.source_digest}"
        return row.source if asked.purpose == Purpose.COPY else own_copy

    images = tuple(
        PinnedImage(
            subject=row.subject,
            source=as_now(source_of(row)),
            digest=row.source_digest,
            destination=as_now(row.destination),
            expected=row.expected_digest or "",
        )
        for row in rows
    )
    follows = Follows(run_id=run.pk, relation=relation)
    own = {"taskid": "", "due_at": None, "storing": False}  # the earlier run's alone
    return request.changed(mode=Mode.SYNC, follows=follows, images=images, **own)
