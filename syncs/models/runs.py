"""The history of syncs. It keeps the names of regions and plans as text, and so outlives them."""

from collections import Counter
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from django.db import models
from django.db.models import Count, F, Q, Sum, Value

from portal.history.indexes import SearchField, filter_indexes
from portal.jobs.models import TaskRun
from syncs.models.images import COUNTED, ImageRow, Outcome
from syncs.models.plans import SyncPlan
from syncs.models.request import SyncRequest


class SyncRun(TaskRun):
    plan = models.ForeignKey(SyncPlan, models.SET_NULL, "runs", null=True, db_index=False)
    plan_name = models.CharField(max_length=200, blank=True)
    follows = models.ForeignKey(TaskRun, models.PROTECT, "followers", null=True)
    relation = models.CharField(max_length=10, blank=True)  # to the run that it follows
    undoes = models.ForeignKey("self", models.PROTECT, "undos", null=True)
    promotes = models.ForeignKey("self", models.PROTECT, "promotions", null=True)
    # One that changed nothing shares the rows of an earlier run with the same images.
    fingerprint = models.CharField(max_length=64, null=True, db_index=True)  # noqa: DJ001
    listed_by = models.ForeignKey("self", models.PROTECT, "+", null=True)
    due_at = models.DateTimeField(null=True)  # for which its plan's schedule fired
    source_region = models.CharField(max_length=60)
    destination_regions = models.TextField()
    taskid = models.CharField(max_length=200, blank=True, help_text="The caller's own key.")
    selected = models.BooleanField(default=False, help_text="Its images and digests are chosen.")
    failing_since = models.DateTimeField(null=True)  # while it is retried by itself
    times_out_at = models.DateTimeField(null=True)  # those retries share the attempt's timeout
    reviewing = models.BooleanField(null=True, help_text="It is finding what must be approved.")
    copied = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    unsettled = models.PositiveIntegerField(default=0)
    bytes_sent = models.PositiveBigIntegerField(default=0)
    bytes_saved = models.PositiveBigIntegerField(default=0)

    class Meta:
        default_permissions = ["view"]
        permissions = [("start_sync", "Can start syncs"), ("approve_sync", "Can approve any sync")]
        indexes = [
            models.Index(fields=["plan_name", "-taskrun_ptr"], name="runs_by_plan_name"),
            models.Index(fields=["plan", "-taskrun_ptr"], name="runs_by_plan"),
            models.Index(fields=["source_region", "-taskrun_ptr"], name="runs_by_source_region"),
            models.Index(fields=["taskid"], name="runs_by_taskid"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["due_at", "plan"], name="one_run_a_due_time")
        ]

    def results(self, outcome: str = "") -> "models.QuerySet[ImageResult]":
        """What became of each of its images, whether or not it has rows of its own."""
        if not self.listed_by_id:
            return self.images.filter(outcome=outcome) if outcome else self.images.all()
        shared = UnchangedResult.objects.filter(run=self.listed_by_id)
        rows = shared.annotate(confirmed_at=Value(self.finished_at))  # type: ignore[no-redef]
        return rows if outcome in ("", Outcome.UNCHANGED) else rows.none()

    @property
    def started_by(self) -> str:
        return self.actor or self.trigger

    @cached_property
    def checks_blobs(self) -> bool:
        return SyncRequest.of(self).options.deep

    @property
    def may_be_retried(self) -> bool:
        """Without a whole selection, only running it again can tell what is missing."""
        return self.selected and bool(self.failed or self.skipped or self.unsettled)

    def count_results(self) -> None:
        """Blobs that were sent for an image which was never finished are in its progress alone."""
        counts = {outcome: Count("pk", filter=Q(outcome=outcome)) for outcome in COUNTED}
        totals = self.images.aggregate(**counts, bytes_sent=Sum("bytes_sent", default=0))
        self._store_totals(totals)

    def count_changes(self, changes: Counter[str]) -> None:
        """Keeps the counts up without reading every row, by how many each outcome has gained."""
        totals = {name: getattr(self, name) + changes[name] for name in COUNTED}
        self._store_totals(totals | {"bytes_sent": self.bytes_sent})

    def _store_totals(self, totals: dict[str, int]) -> None:
        progress = {} if self.reviewing else self.progress  # a review sends nothing
        totals["bytes_sent"] = max(totals["bytes_sent"], progress.get("bytes_sent", 0))
        totals["bytes_saved"] = progress.get("bytes_saved", self.bytes_saved)
        SyncRun.objects.filter(pk=self.pk).update(**totals)
        vars(self).update(totals)


class RunRegion(models.Model):
    """A region that a run reads or writes, for filtering."""

    run = models.ForeignKey(SyncRun, models.PROTECT, related_name="regions")
    name = models.CharField(max_length=60)
    written = models.CharField(max_length=60, blank=True)  # the name again, for a destination

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["name", "-run"]), models.Index(fields=["written", "-run"])]

    def __str__(self) -> str:
        return self.name


class ReferencePart(SearchField):
    def part(self, text: str) -> str:
        return text.partition("/")[2]


class LastReferencePart(SearchField):
    def part(self, text: str) -> str:
        return text.rpartition("/")[2]


# The fields that a search looks in. Most only repeat another: they are indexed where they differ.
SEARCHED = {
    "source_digest": Q(),
    "digest": ~Q(digest=F("source_digest")),
    "previous_digest": ~Q(previous_digest=F("digest")),
    "source_path": Q(),
    "destination_path": ~Q(destination_path=F("source_path")),
    "source_name": Q(),
    "destination_name": ~Q(destination_name=F("source_name")),
}


def search_index(field: str) -> models.Index:
    """Finds where a field begins with a text, and holds all that narrowing and sorting take."""
    return models.Index(
        name=f"{field}_prefix",
        fields=["outcome", field, "at", "id", "destination_region"],
        opclasses=["text_ops", "text_pattern_ops", "timestamptz_ops", "int8_ops", "text_ops"],
        condition=SEARCHED[field] or None,
    )


class ImageResult(ImageRow):
    """What became of one image at one destination."""

    run = models.ForeignKey(SyncRun, models.PROTECT, related_name="images", db_index=False)

    # These two are null in rows from before the inventory.
    replaced_foreign = models.BooleanField(null=True)  # a digest that Transship had not put there
    referrers_sent = models.PositiveIntegerField(null=True)
    approver = models.CharField(max_length=150, null=True)  # noqa: DJ001

    # For searching: "shop/1.4/api:v1" is a path, and "api:v1" a name.
    source_path = ReferencePart(of="source", max_length=400)
    source_name = LastReferencePart(of="source", max_length=400)
    destination_path = ReferencePart(of="destination", max_length=400)
    destination_name = LastReferencePart(of="destination", max_length=400)

    class Meta:
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(fields=["run", "destination"], name="one_result_a_destination")
        ]
        indexes = [
            models.Index(fields=["destination"]),
            models.Index(fields=["at", "id"]),
            *filter_indexes("destination_region", "outcome"),
            *map(search_index, SEARCHED),
        ]

    @property
    def replaced(self) -> str:
        """The digest that this copy took the tag from, if any."""
        moved = self.outcome == Outcome.COPIED and self.previous_digest != self.digest
        return self.previous_digest if moved else ""


class UnchangedResult(ImageResult):
    """An earlier run's row, as a later run that changed nothing would have had it."""

    class Meta:
        proxy = True
        default_permissions = ()

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        row = super().from_db(*args, **kwargs)
        row.outcome, row.previous_digest = Outcome.UNCHANGED, row.digest
        row.expected_digest, row.replaced_foreign = row.digest, False
        row.bytes_sent, row.referrers_sent, row.approver = 0, 0, None
        return row

    def _confirm(self, at: datetime) -> None:
        self.at = at

    confirmed_at = property(fset=_confirm)


class ImagePart(models.Model):
    """A digest that was copied with an image: a manifest of its index, or a referrer."""

    result = models.ForeignKey(ImageResult, models.CASCADE, "parts", db_index=False)
    digest = models.CharField(max_length=135)
    is_referrer = models.BooleanField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["result", "digest"], name="one_part_a_digest")
        ]
        indexes = [
            models.Index(
                name="part_digest_prefix",
                fields=["digest", "result"],
                opclasses=["text_pattern_ops", "int8_ops"],
            )
        ]

    def __str__(self) -> str:
        return self.digest


class PrunedTotals(models.Model):
    """One row: what the syncs that pruning has removed add to the metrics."""

    totals = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "Totals of pruned syncs"
