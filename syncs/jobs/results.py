"""The tool's events, as rows of ImageResult. Storing the same events twice changes nothing."""

from django.utils import timezone

from portal.jobs.kinds import Event
from portal.jobs.models import TaskRun
from syncs.models import ImageResult
from syncs.models.runs import Outcome

CHANGING = ["source_digest", "digest", "previous_digest", "outcome", "bytes_sent", "error", "at"]


def record_results(run: TaskRun, events: list[Event]) -> None:
    events = [event for event in events if "destination" in event]
    stored = ImageResult.objects.filter(
        run_id=run.pk, destination__in={event["destination"] for event in events}
    )
    rows = {row.destination: row for row in stored}
    for event in events:
        destination = event["destination"]
        if destination not in rows:
            rows[destination] = _new_row(run, event)
        _apply(event, rows[destination])
    for row in rows.values():
        row.pk = None  # so that the one conflict is on the run and destination
    ImageResult.objects.bulk_create(
        rows.values(),
        update_conflicts=True,
        unique_fields=["run", "destination"],
        update_fields=CHANGING,
    )


def _new_row(run: TaskRun, event: Event) -> ImageResult:
    regions = run.request["regions"]
    return ImageResult(
        run_id=run.pk,
        source=event["source"],
        destination=event["destination"],
        source_region=regions[event["source"].partition("/")[0]],
        destination_region=regions[event["destination"].partition("/")[0]],
    )


def _apply(event: Event, row: ImageResult) -> None:
    row.at = timezone.now()
    row.source_digest = event.get("source_digest") or row.source_digest
    match event["event"]:
        case "chosen":
            row.outcome, row.error = Outcome.PENDING, ""
        case "unresolved":
            row.subject = "prefix" if event["prefix"] else "repository"
            row.outcome, row.error = Outcome.FAILED, event["error"]
        case "moving":
            row.previous_digest = event["previous"]
        case "image":
            row.digest, row.error = event["digest"], event["error"]
            row.outcome, row.bytes_sent = event["outcome"], event["bytes"]
            row.previous_digest = row.previous_digest or event["previous"]
            if row.outcome == Outcome.UNCHANGED and row.previous_digest not in ("", row.digest):
                row.outcome = Outcome.COPIED  # by an attempt that died before it could say so
