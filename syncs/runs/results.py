"""The tool's events, as rows of images."""

from collections import Counter
from typing import Generic, TypeVar

from django.db.models import QuerySet
from django.utils import timezone

from portal.jobs.models import TaskRun
from syncs.inventory.update import InventoryUpdate, Key, expected_digest, tags_at
from syncs.models import ImagePart, ImageResult, LeftOut, PreviewImage, Registry, SyncRun, Tag
from syncs.models.images import IN_PLACE, Cause, ImageRow, Outcome, Subject
from syncs.models.request import SyncRequest
from tool.protocol import events as tool_events
from tool.protocol.events import Chosen, Event, Image, Moving, Parts, Unresolved

Row = TypeVar("Row", ImageResult, PreviewImage)
ImageEvent = Chosen | Unresolved | Moving | Parts | Image


class Results(Generic[Row]):
    """Stores one batch of a run's events."""

    model: type[Row]

    def __init__(self, run: TaskRun, request: SyncRequest, events: list[Event]) -> None:
        self.run, self.request, self._events = run, request, events
        self.about_images = [event for event in events if isinstance(event, ImageEvent)]
        self.keys = {e.destination: request.key_of(e.destination) for e in self.about_images}
        stored = self.model._default_manager.filter(run_id=run.pk, destination__in=self.keys)
        self.rows: dict[str, Row] = {row.destination: row for row in stored}
        self._regions = {each.host: each.region for each in request.endpoints}

    def store(self) -> None:
        raise NotImplementedError

    def apply(self, event: ImageEvent, tag: Tag | None) -> Row:
        """Updates the event's row. `tag` is what the inventory has at its destination."""
        if event.destination not in self.rows:
            self.rows[event.destination] = self.model(
                run_id=self.run.pk,
                destination=event.destination,
                destination_region=self._region_of(event.destination),
                expected_digest=expected_digest(tag),
            )
        row = self.rows[event.destination]
        row.at = timezone.now()
        if isinstance(event, Chosen | Unresolved):
            row.source, row.source_region = event.source, self._region_of(event.source)
        match event:
            case Chosen():
                row.source_digest = event.source_digest or row.source_digest
                row.signer = event.signer or None
                row.outcome, row.error, row.cause = Outcome.PENDING, "", None
            case Unresolved():
                row.subject = Subject.PREFIX if event.prefix else Subject.REPOSITORY
                row.outcome, row.error, row.cause = Outcome.FAILED, event.error, event.cause or None
            case Moving():
                row.writing, row.previous_digest, row.digest = True, event.previous, event.digest
                _expect(row, event.previous)
            case Image():
                _apply_result(row, event, tag)
        return row

    def save_rows(self) -> None:
        LeftOut.objects.bulk_create(
            LeftOut(run=self.run, source=event.source, reason=event.reason)
            for event in self._events
            if isinstance(event, tool_events.LeftOut)
        )
        for row in self.rows.values():
            row.pk = None  # so that the one conflict is on the run and destination
        fixed = ("id", "run", "destination")
        self.model._default_manager.bulk_create(
            self.rows.values(),
            update_conflicts=True,
            unique_fields=["run", "destination"],
            update_fields=[f.name for f in self.model._meta.fields if f.name not in fixed],
        )

    def _region_of(self, reference: str) -> str:
        host = reference.partition("/")[0]
        if host not in self._regions:  # where a digest was fetched from that its own region lost
            names = Registry.objects.filter(host=host).values_list("region__name", flat=True)
            self._regions[host] = names.first() or ""
        return self._regions[host]


class PreviewResults(Results[PreviewImage]):
    model = PreviewImage

    def store(self) -> None:
        tags = tags_at(self.keys.values())
        for event in self.about_images:
            self.apply(event, tags.get(self.keys[event.destination]))
        self.save_rows()


class SyncResults(Results[ImageResult]):
    """Also updates the inventory."""

    model = ImageResult

    def store(self) -> None:
        sync = SyncRun.objects.get(pk=self.run.pk)
        inventory = InventoryUpdate(set(self.keys.values()), sync)
        opened: dict[Key, ImageResult] = {}
        before = [row.outcome for row in self.rows.values()]
        for event in self.about_images:
            tag = inventory[key := self.keys[event.destination]]
            if isinstance(event, Moving):
                inventory.found(tag, event.previous)
            elif isinstance(event, Image) and event.found is not None:
                inventory.settle(tag, event.found)
            row = self.apply(event, tag)
            if isinstance(event, Moving):
                opened[key] = row
            elif isinstance(event, Parts):
                row.referrers_sent = len(event.referrers)
            elif isinstance(event, Image) and event.found is not None:
                opened.pop(key, None)
                tag.open_write = None
                if row.outcome in IN_PLACE:
                    inventory.in_place(tag, row, sync)
                else:
                    inventory.found(tag, event.found)
        self.save_rows()
        for key, row in opened.items():
            inventory[key].open_write = row
        inventory.save()
        ImagePart.objects.bulk_create(self._parts(), ignore_conflicts=True)
        changes = Counter(row.outcome for row in self.rows.values())
        changes.subtract(before)
        sync.count_changes(changes)

    def _parts(self) -> list[ImagePart]:
        return [
            ImagePart(result=self.rows[event.destination], digest=digest, is_referrer=is_referrer)
            for event in self.about_images
            if isinstance(event, Parts)
            for is_referrer, digests in ((False, event.children), (True, event.referrers))
            for digest in digests
        ]


def first_failure(rows: QuerySet[Row]) -> str:
    """Its name and its cause, for the run's message."""
    row = rows.exclude(error="").order_by("pk").first()
    if not row:
        return ""
    name = row.destination if "@" in row.source else row.source
    return f"{name.partition('/')[2] or name}: {row.error}"


def _expect(row: ImageRow, digest: str) -> None:
    """What a run has seen under a tag, a later attempt may replace. What was pinned stays."""
    if not row.pinned:
        row.expected_digest = digest


def _apply_result(row: ImageRow, event: Image, tag: Tag | None) -> None:
    row.digest, row.outcome = event.digest or row.digest, event.outcome
    row.bytes_sent += event.bytes
    row.error, row.cause = event.error, event.cause or None
    if event.found is None:
        row.outcome = Outcome.UNSETTLED if row.writing else row.outcome
        return
    if event.cause == Cause.CONFLICT:
        row.error += f" {_who_set(tag, event.found)}"
    else:
        _expect(row, event.previous)
    if not row.writing or event.found != row.digest:
        row.previous_digest = event.previous
    elif row.outcome in (Outcome.UNCHANGED, Outcome.SKIPPED):
        row.outcome = Outcome.COPIED  # by an attempt that crashed before it could say so
    row.writing = False


def _who_set(tag: Tag | None, found: str) -> str:
    if tag and tag.run_id and tag.digest == found:
        return f"Run {tag.run_id}, started by {tag.actor}, set it."
    return "No run on record did that: the change came from outside."
