"""A verification as a job: the tool reads tags, and the inventory takes what it found."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Count, QuerySet
from django.utils import timezone

from portal.jobs.kinds import Verdict
from portal.jobs.models import Status
from syncs.inventory.update import InventoryUpdate
from syncs.models import LeftOut, PreviewImage, Registry, Tag, Verification
from syncs.models.inventory import DRIFT, NOT_CLEAN, State
from syncs.models.verifications import VerifyRequest
from syncs.notices.queueing import queue_drift_notices
from syncs.tool_job import ToolJob
from tool.protocol.events import Event, Finished, TagFound, Unlisted
from tool.units import count

FINDINGS_KEPT = 1000  # with the run; the inventory has them all


class VerifyJob(ToolJob):
    lane = "verify"

    @cached_property
    def request(self) -> VerifyRequest:
        return VerifyRequest.model_validate(self.run.request)

    @cached_property
    def verification(self) -> Verification:
        return Verification.objects.get(pk=self.run.pk)

    @cached_property
    def registries_by_host(self) -> dict[str, Registry]:
        return Registry.objects.select_related("credential").in_bulk(field_name="host")

    @property
    def tags(self) -> QuerySet[Tag]:
        registries = Registry.objects.filter(region=self.verification.region_id or 0)
        return Tag.objects.listed().filter(registry__in=registries)

    def prepare(self) -> dict[str, Any]:
        self.run.left_out.all().delete()
        paths, settings, tags = defaultdict(list), {}, defaultdict(list)
        for registry_id, path in self.tags.values_list("registry", "path").iterator(10_000):
            paths[registry_id].append(path)
        for host, registry in self.registries_by_host.items():
            if registry.pk not in paths:
                continue
            try:
                settings[host] = registry.tool_settings()
            except ValidationError as error:  # the region's other registries can still be read
                unread = self.tags.filter(registry=registry)
                unread.update(state=State.UNREACHABLE, error=error.message)
                continue
            for repository, _, name in (path.rpartition(":") for path in paths[registry.pk]):
                tags[f"{host}/{repository}"].append(name)
        options = {"deep": self.request.deep, "other_tags": not self.request.settles}
        return {"action": "verify", "registries": settings, "tags": tags, **options}

    def record(self, events: list[Event]) -> None:
        LeftOut.objects.bulk_create(
            LeftOut(run=self.run, source=event.repository, reason=event.error)
            for event in events
            if isinstance(event, Unlisted)
        )
        found = {}
        for event in events:
            if isinstance(event, TagFound):
                host, _, path = event.reference.partition("/")
                if registry := self.registries_by_host.get(host):
                    found[registry.pk, path] = event
        inventory = InventoryUpdate(found, self.run, verifying=True)
        for key, event in found.items():
            if self._knows_better(tag := inventory[key]):
                continue
            if event.digest is None:
                inventory.unreachable(tag, event.error)
            else:
                inventory.found(tag, event.digest, event.damage)
        inventory.save()

    def _knows_better(self, tag: Tag) -> bool:
        """Whether a sync is writing the tag, or has dealt with it since this run began."""
        started = self.run.started_at or self.run.created_at
        if write := tag.open_write:
            return not write.run.finished_at or write.run.finished_at > started
        return bool(tag.checked_at and tag.checked_at > started)

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        if finished.error:
            return Verdict(Status.FAILED, finished.error)
        counts = dict(self.tags.values_list("state").annotate(Count("pk")))
        Verification.objects.filter(pk=self.run.pk).update(counts=counts)
        said = [f"{counts[state]:,} {state.label.lower()}" for state in State if state in counts]
        summary = f"{', '.join(said)}." if said else "The inventory has no tag in this region."
        if unread := self.tags.filter(state=State.UNREACHABLE).first():
            return Verdict(Status.FAILED, f"{summary} {unread.error}")
        if unlisted := self.run.left_out.count():
            repositories = count(unlisted, "repository", "repositories")
            return Verdict(
                Status.FAILED, f"{summary} The tags of {repositories} could not be listed."
            )
        return Verdict(Status.SUCCEEDED, summary)

    def on_finished(self, concluded: bool) -> None:
        self._keep_findings()
        new = self.tags.filter(state__in=DRIFT, reported=False)
        earlier = Verification.objects.filter(
            region=self.verification.region_id, pk__lt=self.run.pk
        )
        last = earlier.exclude(status=Status.CANCELLED).order_by("pk").last()
        newly_failed = self.run.status == Status.FAILED and not (
            last and last.status == Status.FAILED
        )
        if newly_failed or new.exists():
            queue_drift_notices(self.run)
            new.update(reported=True)

    def _keep_findings(self) -> None:
        tags = self.tags.filter(state__in=NOT_CLEAN).select_related("registry__region")
        PreviewImage.objects.bulk_create(
            PreviewImage(
                run=self.run,
                destination=tag.reference,
                destination_region=tag.registry.region.name,
                digest=tag.digest,
                previous_digest=tag.found_digest,
                outcome="failed" if tag.state == State.UNREACHABLE else tag.state,
                error=tag.error or tag.damage,
                at=tag.checked_at or timezone.now(),
            )
            for tag in tags.order_by("reported", "path")[:FINDINGS_KEPT]
        )


class SettleJob(VerifyJob):
    """Reads the tags whose writes a sync left unsettled."""

    lane = "short"

    @property
    def tags(self) -> QuerySet[Tag]:
        return Tag.objects.filter(open_write__run=self.request.settles or 0)

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        if unread := self.tags.first():
            return Verdict(Status.FAILED, finished.error or unread.error)
        return Verdict(Status.SUCCEEDED, finished.text)

    def on_finished(self, concluded: bool) -> None:
        """Its findings are the sync's results."""
