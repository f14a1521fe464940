"""The history of syncs. It names regions and plans as text, and so outlives them."""

from django.db import models

from portal.jobs.models import TaskRun


class SyncRun(TaskRun):
    plan = models.CharField(max_length=200, blank=True)
    source_region = models.CharField(max_length=60)
    destination_regions = models.TextField()
    taskid = models.CharField(max_length=200, blank=True, help_text="The caller's own key.")
    selected = models.BooleanField(default=False, help_text="Its images and digests are chosen.")
    copied = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    bytes_sent = models.PositiveBigIntegerField(default=0)
    bytes_saved = models.PositiveBigIntegerField(default=0)

    class Meta:
        default_permissions = ["view"]
        permissions = [("start_sync", "Can start syncs")]
        indexes = [models.Index(fields=["plan", "-taskrun_ptr"])]


class RunRegion(models.Model):
    """A region that a run reads or writes, for filtering."""

    run = models.ForeignKey(SyncRun, models.PROTECT, related_name="regions")
    name = models.CharField(max_length=60)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["name", "-run"])]

    def __str__(self) -> str:
        return self.name


class Outcome(models.TextChoices):
    PENDING = "pending"
    COPIED = "copied"
    UNCHANGED = "unchanged"
    FAILED = "failed"


class ImageResult(models.Model):
    """What became of one image at one destination.

    A failure to choose any image has a row too. It names a repository or a prefix, with no tag.
    """

    class Subject(models.TextChoices):
        IMAGE = "image"
        REPOSITORY = "repository"
        PREFIX = "prefix"

    run = models.ForeignKey(SyncRun, models.PROTECT, related_name="images", db_index=False)
    subject = models.CharField(max_length=10, choices=Subject, default=Subject.IMAGE)
    source = models.CharField(max_length=700)
    destination = models.CharField(max_length=700, db_index=True)
    source_region = models.CharField(max_length=60)
    destination_region = models.CharField(max_length=60)
    source_digest = models.CharField(max_length=135, blank=True)
    digest = models.CharField(
        max_length=135, blank=True, help_text="Differs from the source's under a platform filter."
    )
    previous_digest = models.CharField(
        max_length=135, blank=True, help_text="What the destination's tag pointed to before."
    )
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.PENDING)
    bytes_sent = models.PositiveBigIntegerField(default=0)
    error = models.TextField(blank=True)
    at = models.DateTimeField("time", db_index=True)

    class Meta:
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(fields=["run", "destination"], name="one_result_a_destination")
        ]

    def __str__(self) -> str:
        return self.destination
