from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone
from django_q.models import OrmQ

from portal.history.indexes import filter_indexes


class Status(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.WAITING, Status.RUNNING)
UNTIL_ITS_TURN = datetime(9000, 1, 1, tzinfo=UTC)  # the lock on a later step of an ordered batch


class Trigger(models.TextChoices):
    ADMIN = "admin"
    API = "api", "API"
    COMMAND = "command"
    SCHEDULE = "schedule"
    PUSH = "push"
    SYSTEM = "system"


class Batch(models.Model):
    """Runs that were accepted together."""

    stop_on_failure = models.BooleanField(default=False)
    in_order = models.BooleanField(default=False)  # each run starts when the one before succeeds

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Batch {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.pk])

    @staticmethod
    def status_of(runs: Iterable["TaskRun"]) -> Status:
        """Running from the first start to the last end; then the worst of its runs."""
        statuses = {run.status for run in runs}
        if statuses != {Status.WAITING} and not statuses.isdisjoint(UNFINISHED):
            return Status.RUNNING
        worst_first = (Status.WAITING, Status.FAILED, Status.CANCELLED, Status.SUCCEEDED)
        return next(status for status in worst_first if status in statuses)


class RunQuerySet(models.QuerySet["TaskRun"]):
    # Each starts from the small table of messages, so that none reads through history.

    def queued(self, lane: str) -> "RunQuerySet":
        """The lane's waiting and running runs, in the order they came."""
        return self.filter(queue_entry__in=OrmQ.objects.filter(key=lane)).order_by("queue_entry")

    def in_line(self, lane: str) -> "RunQuerySet":
        """Without the steps whose turn has not come. No other run waits for those."""
        return self.queued(lane).exclude(queue_entry__lock=UNTIL_ITS_TURN)

    def leased(self) -> "RunQuerySet":
        """Runs that a live worker holds, by the database's clock."""
        return self.exclude(lease_token="").filter(
            queue_entry__in=OrmQ.objects.filter(lock__gt=Now())
        )


class TaskRun(models.Model):
    """Any job. This row is the record; the django-q2 message is only its transport.

    People are named as text, so that history outlives them.
    """

    kind = models.CharField(max_length=20)
    title = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    message = models.TextField(blank=True, help_text="The result, or the reason for a failure.")
    trigger = models.CharField(max_length=10, choices=Trigger)
    actor = models.CharField("started by", max_length=150, blank=True)
    actor_id = models.BigIntegerField(null=True)
    token = models.CharField(max_length=100, null=True, help_text="Its name.")  # noqa: DJ001
    cancelled_by = models.CharField(max_length=150, blank=True)

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    timeout = models.PositiveIntegerField(help_text="Seconds that one attempt may take.")
    attempts = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0, help_text="Attempts that were cut short.")

    batch = models.ForeignKey(Batch, models.PROTECT, null=True, related_name="runs")
    origin = models.ForeignKey("self", models.PROTECT, null=True, related_name="repeats")

    queue_entry = models.OneToOneField(OrmQ, models.DO_NOTHING, null=True)
    lease_token = models.CharField(max_length=32, blank=True, help_text="Names the lease's holder.")
    cluster = models.UUIDField(null=True, help_text="The cluster that it was last handed to.")
    locked_paths = models.JSONField(
        default=list, help_text="Paths that no other run writes meanwhile."
    )

    progress = models.JSONField(default=dict)
    line_count = models.PositiveIntegerField(default=0)
    pruned = models.BooleanField(default=False, help_text="Its output was removed for its age.")
    revision = models.PositiveIntegerField(default=0, help_text="Rises when results change.")
    request = models.JSONField(default=dict, help_text="What it was asked to do. No secrets.")

    objects = RunQuerySet.as_manager()

    class Meta:
        verbose_name = "run"
        default_permissions = ["view"]
        permissions = [("manage_queue", "Can pause lanes and cancel runs")]
        indexes = [
            *filter_indexes("kind", "status", "trigger", "actor", order=["-id"]),
            models.Index(
                fields=["created_at"], condition=models.Q(pruned=False), name="runs_to_prune"
            ),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    def is_leased(self) -> bool:
        """Asks the database whether a live worker holds it now."""
        return TaskRun.objects.leased().filter(pk=self.pk).exists()

    def step_before(self) -> "TaskRun | None":
        """The unfinished run that it waits for, in a batch that goes in order."""
        if not (self.batch and self.batch.in_order):
            return None
        return self.batch.runs.filter(pk__lt=self.pk, status__in=UNFINISHED).order_by("pk").last()

    def output(self, first: int, last: int) -> "models.QuerySet[OutputLine, tuple[int, str, str]]":
        """The number, level and text of each line from `first` to `last`."""
        lines = self.lines.filter(number__range=(first, last)).order_by("number")
        return lines.values_list("number", "level", "text")

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def is_held(self) -> bool:
        """It waits for a person, and not for a worker."""
        return self.status == Status.WAITING and self.queue_entry_id is None

    @property
    def is_young(self) -> bool:
        return timezone.now() - self.created_at < timedelta(seconds=5)

    @property
    def seconds_left(self) -> float | None:
        """At the rate of the last few seconds."""
        progress = self.progress
        if self.status != Status.RUNNING or not progress.get("rate"):
            return None
        return float(
            round(max(progress["bytes_total"] - progress["bytes_done"], 0) / progress["rate"])
        )

    @property
    def duration(self) -> timedelta | None:
        if not self.started_at:
            return None
        return (self.finished_at or timezone.now()) - self.started_at


class Level(models.TextChoices):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    STDERR = "stderr", "stderr"
    NOTE = "note"  # written by the portal, not by the child


class OutputLine(models.Model):
    run = models.ForeignKey(TaskRun, models.PROTECT, related_name="lines", db_index=False)
    number = models.PositiveIntegerField()
    at = models.DateTimeField(default=timezone.now)
    level = models.CharField(max_length=10, choices=Level)
    text = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_line_a_number")]

    def __str__(self) -> str:
        return self.text


class Pause(models.Model):
    """While this row exists, the lane starts nothing."""

    lane = models.CharField(max_length=20, primary_key=True)
    actor = models.CharField(max_length=150)
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"The {self.lane} lane, paused by {self.actor}"


class Clusters(models.QuerySet["Cluster"]):
    def alive(self) -> "Clusters":
        """Those that reported lately, by the database's clock."""
        return self.filter(seen_at__gt=Now() - Cluster.ALIVE_FOR)


class Cluster(models.Model):
    """One lane's workers on one host, as they last reported."""

    REPORT_EVERY = 3  # seconds
    ALIVE_FOR = timedelta(seconds=10)

    id = models.UUIDField(primary_key=True)
    lane = models.CharField(max_length=20)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    workers = models.PositiveIntegerField()
    draining = models.BooleanField(default=False)
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())

    objects = Clusters.as_manager()

    class Meta:
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"{self.lane} on {self.host}"
