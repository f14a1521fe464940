"""The tool's events, as rows of images. Storing the same events twice changes nothing."""

from typing import TypeVar

from django.db.models import QuerySet
from django.utils import timezone

from portal.jobs.models import TaskRun
from syncs.models import ImageResult, PreviewImage
from syncs.models.images import ImageRow, Outcome
from syncs.models.request import SyncRequest
from tool.protocol.events import Chosen, Event, Image, Moving, Unresolved

Row = TypeVar("Row", ImageResult, PreviewImage)
ImageEvent = Chosen | Unresolved | Moving | Image
CHANGING = [
    *("source_digest", "digest", "previous_digest", "writing"),
    *("outcome", "bytes_sent", "error", "at"),
]


def record_results(run: TaskRun, events: list[Event], model: type[Row]) -> None:
    about_images = [event for event in events if isinstance(event, ImageEvent)]
    stored = model._default_manager.filter(
        run_id=run.pk, destination__in={event.destination for event in about_images}
    )
    rows = {row.destination: row for row in stored}
    regions = {each.host: each.region for each in SyncRequest.of(run).endpoints}
    for event in about_images:
        if event.destination not in rows and not isinstance(event, Moving):
            rows[event.destination] = model(
                run_id=run.pk,
                source=event.source,
                destination=event.destination,
                source_region=regions[event.source.partition("/")[0]],
                destination_region=regions[event.destination.partition("/")[0]],
            )
        _apply(event, rows[event.destination])
    for row in rows.values():
        row.pk = None  # so that the one conflict is on the run and destination
    model._default_manager.bulk_create(
        rows.values(),
        update_conflicts=True,
        unique_fields=["run", "destination"],
        update_fields=CHANGING,
    )


def first_failure(rows: QuerySet[Row]) -> str:
    """Its name and its cause, for the run's message."""
    row = rows.filter(outcome=Outcome.FAILED).order_by("pk").first()
    return f"{row.source.partition('/')[2] or row.source}: {row.error}" if row else ""


def _apply(event: ImageEvent, row: ImageRow) -> None:
    row.at = timezone.now()
    match event:
        case Chosen():
            row.source_digest = event.source_digest or row.source_digest
            row.outcome, row.error = Outcome.PENDING, ""
        case Unresolved():
            row.subject = "prefix" if event.prefix else "repository"
            row.outcome, row.error = Outcome.FAILED, event.error
        case Moving():
            row.writing, row.previous_digest = True, event.previous
        case Image():
            row.digest, row.error = event.digest, event.error
            row.outcome, row.bytes_sent = event.outcome, event.bytes
            if not row.writing:
                row.previous_digest = event.previous
            elif row.outcome == Outcome.UNCHANGED:
                row.outcome = Outcome.COPIED  # by an attempt that crashed before it could say so
