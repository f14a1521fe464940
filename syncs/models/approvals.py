from django.db import models

from syncs.models.registries import Region
from syncs.models.runs import SyncRun


class Approval(models.Model):
    """What one protected region asks of one run. The run's previewed rows are what was shown."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"  # the run ended in another way
        SKIPPED = "skipped"  # in an emergency
        NOT_NEEDED = "not_needed", "Not needed"  # the run changes nothing there

    run = models.ForeignKey(SyncRun, models.PROTECT, "approvals")
    region = models.ForeignKey(Region, models.SET_NULL, "+", null=True)
    region_name = models.CharField(max_length=60)
    state = models.CharField(max_length=10, choices=State, db_index=True)
    expires_at = models.DateTimeField()
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    comment = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.region_name}: {self.state}"
