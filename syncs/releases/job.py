from syncs.models import ReleaseCheck
from syncs.runs.preview_job import PreviewJob, delete_findings


class CheckJob(PreviewJob):
    def on_finished(self, concluded: bool) -> None:
        """Checks are many: each keeps its findings until the next, unless a sync uses them."""
        super().on_finished(concluded)
        this = ReleaseCheck.objects.get(pk=self.run.pk)
        earlier = ReleaseCheck.objects.filter(
            release=this.release, registry=this.registry_id, pk__lt=this.pk, followers=None
        )
        if previous := earlier.order_by("pk").last():
            delete_findings(previous)
