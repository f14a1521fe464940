"""What runs that write nothing found. It is no part of history: nothing was copied."""

from django.db import models

from portal.jobs.models import TaskRun
from syncs.models.images import ImageRow
from syncs.models.registries import Registry
from syncs.models.request import Mode


class PreviewImages(models.QuerySet["PreviewImage"]):
    def to_confirm(self, dry_run: TaskRun) -> "PreviewImages":
        """The images whose digests a preview showed. Of a check, only those not in place."""
        shown = self.filter(run=dry_run).exclude(source_digest="")
        return shown.filter(outcome__in=["new", "changed"]) if dry_run.kind == Mode.CHECK else shown

    def counts(self) -> dict[str, int]:
        found = dict(self.values_list("outcome").annotate(models.Count("pk")))
        return dict.fromkeys(("new", "changed", "unchanged", "failed"), 0) | found


class PreviewImage(ImageRow):
    """Its outcome may also be "new" or "changed", and its bytes are those that would be sent.

    A verification's findings are rows of this kind too, with a tag's state as their outcome.
    """

    run = models.ForeignKey(TaskRun, models.CASCADE, related_name="previewed", db_index=False)

    objects = PreviewImages.as_manager()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["run", "destination"], name="one_preview_a_destination")
        ]
        indexes = [models.Index(fields=["run", "source"])]


class LeftOut(models.Model):
    """Tags or repositories that a run passed over, and why."""

    run = models.ForeignKey(TaskRun, models.CASCADE, related_name="left_out")
    source = models.TextField()
    reason = models.TextField()
    pinned = models.BooleanField(default=False)  # it came with the request, not from the tool

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"


class ReleaseCheck(TaskRun):
    """A dry run of one release from its region to all others, for the release page."""

    registry = models.ForeignKey(Registry, models.SET_NULL, "+", null=True)
    release = models.CharField(max_length=255, db_index=True)
    # Kept up as it runs, so that its page need not read every finding.
    regions_behind = models.JSONField(default=list)
    troubles = models.JSONField(default=dict, help_text="Why each region could not be read.")

    class Meta:
        default_permissions = ()

    @property
    def product(self) -> str:
        return self.release.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.release.rpartition("/")[2]


class ReleaseLine(models.Model):
    """One image of a check, by which its findings are paged."""

    run = models.ForeignKey(TaskRun, models.CASCADE, "release_lines", db_index=False)
    source = models.CharField(max_length=700)
    is_behind = models.BooleanField(default=False)  # in some region, or not known to be in sync

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["run", "source"], name="one_line_an_image")]

    def __str__(self) -> str:
        return self.source
