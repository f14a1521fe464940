from django.db import models

from portal.encryption import CiphertextField
from portal.jobs.models import TaskRun
from syncs.models.registries import Region
from syncs.models.runs import SyncRun
from syncs.models.teams import Team
from syncs.models.verifications import Verification


class NoticeTarget(models.Model):
    """Where finished syncs are reported. Its URL is a secret, as many hold a token."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook", "Webhook (signed JSON)"
        APPRISE = "apprise", "Chat or mail (Apprise)"

    class When(models.TextChoices):
        ALWAYS = "always", "Whenever a sync ends"
        FAILURE = "failure", "Only when a sync fails"
        NEVER = "never", "For no sync"

    name = models.CharField(
        max_length=200, unique=True, help_text="Shown on each run, in place of the URL."
    )
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.WEBHOOK)
    url = CiphertextField("URL")
    secret = CiphertextField("signing secret")
    when = models.CharField("send", max_length=10, choices=When, default=When.ALWAYS)
    drift = models.BooleanField(
        "report drift",
        default=False,
        help_text="Also when a verification finds new drift, or cannot read a region.",
    )
    approvals = models.BooleanField(
        "report requests for approval",
        default=True,
        help_text="An approval that is skipped in an emergency is always reported.",
    )
    teams = models.ManyToManyField(
        Team,
        blank=True,
        related_name="+",
        help_text="Only what concerns these teams. None: every team.",
    )
    regions = models.ManyToManyField(
        Region, blank=True, related_name="+", help_text="Only what goes to these. None: all."
    )
    enabled = models.BooleanField(default=True)
    portal_url = models.TextField(
        blank=True, editable=False, help_text="For links, where TRANSSHIP_URL is not set."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Notice(TaskRun):
    """One delivery to one target, with all its attempts."""

    sync = models.ForeignKey(
        SyncRun, models.PROTECT, null=True, related_name="notices", help_text="None for a test."
    )
    verify_run = models.ForeignKey(Verification, models.PROTECT, "notices", null=True)
    target_name = models.CharField(max_length=200)
    target_id = models.BigIntegerField(db_index=True)

    class Meta:
        default_permissions = ()

    @property
    def is_test(self) -> bool:
        return not (self.sync_id or self.verify_run_id)
