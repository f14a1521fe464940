from typing import Any

from portal.jobs.kinds import Verdict
from syncs.models import LeftOut, ReleaseCheck, Tag
from syncs.models.images import Cause
from syncs.runs.preview_job import PreviewJob, delete_findings
from tool.protocol.events import Finished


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
        return super().prepare() | {"images": images}

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        gone = self.rows.filter(cause=Cause.GONE, source_digest="")
        LeftOut.objects.bulk_create(
            LeftOut(
                run=self.run, source=source, reason="It was shipped, and the source has lost it."
            )
            for source in gone.values_list("source", flat=True).distinct()
        )
        gone.delete()
        return super().conclude(finished, exit_status)

    def on_finished(self, concluded: bool) -> None:
        """Checks are many: each keeps its findings until the next, unless a sync uses them."""
        super().on_finished(concluded)
        this = ReleaseCheck.objects.get(pk=self.run.pk)
        earlier = ReleaseCheck.objects.filter(
            release=this.release, registry=this.registry_id, pk__lt=this.pk, followers=None
        )
        if previous := earlier.order_by("pk").last():
            delete_findings(previous)
