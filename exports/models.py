import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone

from portal.jobs.models import Status, TaskRun
from syncs.models.frozen import Frozen


class AdminList(Frozen):
    """A list in the admin, whose rows were all selected."""

    model: str
    query: str


class ExportRequest(Frozen):
    filters: dict[str, str | list[int]] = {}  # the fields of its log's filter
    admin_list: AdminList | None = None


class Export(TaskRun):
    """Its owner is the run's actor, and the run's request is an ExportRequest."""

    log_type = models.CharField(max_length=20)
    format = models.CharField(max_length=10)
    time_zone = models.CharField(max_length=100)
    rows = models.PositiveBigIntegerField(null=True)
    size = models.PositiveBigIntegerField(null=True)
    sha256 = models.CharField("SHA-256", max_length=64, blank=True)
    stem = models.UUIDField(default=uuid.uuid4, help_text="Starts the names of its files.")
    expires_at = models.DateTimeField(null=True)
    removed = models.BooleanField(default=False, help_text="The storage holds nothing of it.")

    class Meta:
        default_permissions = ["view"]
        indexes = [models.Index(fields=["removed", "expires_at"])]

    def get_absolute_url(self) -> str:
        return reverse("export", args=[self.pk])

    @property
    def stored_names(self) -> list[str]:
        """A name for each attempt, so that one that lingers cannot touch the next one's file."""
        return [f"{self.stem}-{n}.{self.format}" for n in range(1, self.attempts + 1)]

    @property
    def file_name(self) -> str:
        return f"transship-{self.log_type}-{self.pk}.{self.format}"

    @property
    def is_ready(self) -> bool:
        kept = self.expires_at is not None and self.expires_at > timezone.now()
        return self.status == Status.SUCCEEDED and kept and not self.removed

    @property
    def is_expired(self) -> bool:
        return self.status == Status.SUCCEEDED and not self.is_ready
