"""The tool's events, as rows of images. Storing the same events twice changes nothing."""

from typing import TypeVar

from django.db.models import QuerySet
from django.utils import timezone

from portal.jobs.kinds import Event
from portal.jobs.models import TaskRun
from syncs.models import ImageResult, PreviewImage
from syncs.models.images import ImageRow, Outcome

Row = TypeVar("Row", ImageResult, PreviewImage)
CHANGING = [
    "source_digest",
    "digest",
    "previous_digest",
    "writing",
    "outcome",
    "bytes_sent",
    "error",
    "at",
]


def record_results(run: TaskRun, events: list[Event], model: type[Row]) -> None:
    events = [event for event in events if "destination" in event]
    stored = model._default_manager.filter(
        run_id=run.pk, destination__in={event["destination"] for event in events}
    )
    rows = {row.destination: row for row in stored}
    for event in events:
        destination = event["destination"]
        if destination not in rows:
            rows[destination] = model(run_id=run.pk, **_names(run, event))
        _apply(event, rows[destination])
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


def _names(run: TaskRun, event: Event) -> dict[str, str]:
    names = {end: event[end] for end in ("source", "destination")}
    regions = run.request["regions"]
    return names | {f"{end}_region": regions[name.partition("/")[0]] for end, name in names.items()}


def _apply(event: Event, row: ImageRow) -> None:
    row.at = timezone.now()
    row.source_digest = event.get("source_digest") or row.source_digest
    match event["event"]:
        case "chosen":
            row.outcome, row.error = Outcome.PENDING, ""
        case "unresolved":
            row.subject = "prefix" if event["prefix"] else "repository"
            row.outcome, row.error = Outcome.FAILED, event["error"]
        case "moving":
            row.writing, row.previous_digest = True, event["previous"]
        case "image":
            row.digest, row.error = event["digest"], event["error"]
            row.outcome, row.bytes_sent = event["outcome"], event["bytes"]
            if not row.writing:
                row.previous_digest = event["previous"]
            elif row.outcome == Outcome.UNCHANGED:
                row.outcome = Outcome.COPIED  # by an attempt that died before it could say so
