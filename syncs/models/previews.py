"""What a dry run found. It is no part of history: nothing was copied."""

from django.db import models

from portal.jobs.models import TaskRun

LEFT_OUT = "left out"


class PreviewImages(models.QuerySet["PreviewImage"]):
    def shown(self, run_id: int) -> "PreviewImages":
        """The images whose digests a preview showed, which confirming it copies."""
        return self.filter(run=run_id).exclude(source_digest="")


class PreviewImage(models.Model):
    """One image at one destination; or what was left out, or could not be chosen, and why."""

    run = models.ForeignKey(TaskRun, models.CASCADE, related_name="previewed")
    source = models.TextField()
    destination = models.TextField(blank=True)
    source_region = models.CharField(max_length=60)
    destination_region = models.CharField(max_length=60, blank=True)
    source_digest = models.CharField(max_length=135, blank=True)
    digest = models.CharField(max_length=135, blank=True)
    previous_digest = models.CharField(max_length=135, blank=True)
    outcome = models.CharField(max_length=10)
    bytes_sent = models.PositiveBigIntegerField("bytes to send", default=0)
    error = models.TextField(blank=True)

    objects = PreviewImages.as_manager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.source


class ReleaseCheck(TaskRun):
    """A dry run of one release from its region to all others, for the release page."""

    region = models.CharField(max_length=60)
    release = models.CharField(max_length=255, db_index=True)

    class Meta:
        default_permissions = ()
