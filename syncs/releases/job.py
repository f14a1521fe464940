from typing import Any

from portal.jobs.kinds import Verdict
from syncs.models import LeftOut, ReleaseCheck, ReleaseLine, Tag
from syncs.models.images import RETRIABLE, Cause, Outcome
from syncs.runs.preview_job import PreviewJob, delete_findings
from syncs.runs.results import PreviewResults
from tool.protocol.events import Event, Finished


class CheckJob(PreviewJob):
    def prepare(self) -> dict[str, Any]:
        """Besides the newest images, it compares every tag that was ever shipped under the path."""
        source = self.request.source
        hosts = {each.registry_id: each.host for each in self.request.destinations}
        shipped = Tag.objects.filter(path_key__prefix=f"{source.path}/").exclude(digest="")
        images = [
            {"source": f"{source.host}/{path}", "destination": f"{hosts[registry_id]}/{path}"}
            for registry_id, path in shipped.values_list("registry", "path")
            if registry_id in hosts
        ]
        self._forget_summary()
        return super().prepare() | {"images": images}

    def record(self, events: list[Event]) -> None:
        results = PreviewResults(self.run, self.request, events)
        results.store()
        rows = results.rows.values()
        lines = (ReleaseLine(run=self.run, source=source) for source in {r.source for r in rows})
        ReleaseLine.objects.bulk_create(lines, ignore_conflicts=True)
        ended = [row for row in rows if row.outcome not in (Outcome.PENDING, Outcome.UNCHANGED)]
        self.run.release_lines.filter(source__in={row.source for row in ended}).update(
            is_behind=True
        )
        check = ReleaseCheck.objects.get(pk=self.run.pk)
        behind = {row.destination_region for row in ended if row.outcome != Outcome.FAILED}
        retriable = (row for row in ended if row.cause in RETRIABLE)
        unread = (row for row in retriable if row.source_digest and row.error)
        ReleaseCheck.objects.filter(pk=check.pk).update(
            regions_behind=sorted(behind.union(check.regions_behind)),
            troubles={row.destination_region: row.error for row in unread} | check.troubles,
        )

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        gone = self.rows.filter(cause=Cause.GONE, source_digest="")
        LeftOut.objects.bulk_create(
            LeftOut(
                run=self.run, source=source, reason="It was shipped, and the source has lost it."
            )
            for source in gone.values_list("source", flat=True).distinct()
        )
        self.run.release_lines.filter(source__in=gone.values("source")).delete()
        gone.delete()
        return super().conclude(finished, exit_status)

    def on_finished(self, concluded: bool) -> None:
        """Checks are many: each keeps its findings until the next, unless a sync uses them."""
        super().on_finished(concluded)
        if not self.rows.exists():
            self._forget_summary()
        this = ReleaseCheck.objects.get(pk=self.run.pk)
        earlier = ReleaseCheck.objects.filter(
            release=this.release, registry=this.registry_id, pk__lt=this.pk, followers=None
        )
        if previous := earlier.order_by("pk").last():
            delete_findings(previous)
            CheckJob(previous)._forget_summary()

    def _forget_summary(self) -> None:
        self.run.release_lines.all().delete()
        ReleaseCheck.objects.filter(pk=self.run.pk).update(regions_behind=[], troubles={})
