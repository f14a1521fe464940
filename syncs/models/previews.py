"""What dry runs found. It is no part of history: nothing was copied."""

from django.db import models

from portal.jobs.models import TaskRun
from syncs.models.images import ImageRow


class PreviewImages(models.QuerySet["PreviewImage"]):
    def to_confirm(self, run_id: int, only_behind: bool) -> "PreviewImages":
        """The images whose digests a dry run showed: all, or those that are not in place."""
        shown = self.filter(run=run_id).exclude(source_digest="")
        return shown.filter(outcome__in=["new", "changed"]) if only_behind else shown


class PreviewImage(ImageRow):
    """Its outcome may also be "new" or "changed", and its bytes are those that would be sent."""

    run = models.ForeignKey(TaskRun, models.CASCADE, related_name="previewed", db_index=False)

    objects = PreviewImages.as_manager()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["run", "destination"], name="one_preview_a_destination")
        ]


class LeftOut(models.Model):
    """Tags or repositories that a dry run passed over, and why."""

    run = models.ForeignKey(TaskRun, models.CASCADE, related_name="left_out")
    source = models.TextField()
    reason = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"


class ReleaseCheck(TaskRun):
    """A dry run of one release from its region to all others, for the release page."""

    region = models.CharField(max_length=60)
    release = models.CharField(max_length=255, db_index=True)

    class Meta:
        default_permissions = ()

    @property
    def product(self) -> str:
        return self.release.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.release.rpartition("/")[2]
