"""What each region should hold, and what it was last found to hold."""

from django.db import models
from django.db.models import F, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from portal.history.indexes import SearchField, filter_indexes
from portal.jobs.models import TaskRun
from syncs.models.registries import Registry
from syncs.models.runs import ImageResult, LastReferencePart, SyncRun


class State(models.TextChoices):
    IN_PLACE = "in_place", "In place"
    CHANGED = "changed"
    MISSING = "missing"
    UNREACHABLE = "unreachable"
    UNKNOWN = "unknown"  # Transship did not write it, but did write its repository


DRIFT = (State.CHANGED, State.MISSING, State.UNKNOWN)
NOT_CLEAN = (*DRIFT, State.UNREACHABLE)
UNLISTED = ""  # the state of a tag that is neither expected nor there; it keeps its timeline

# The fields that a search looks in, each with the rows for which it is indexed.
SEARCHED = {
    "path_key": Q(),
    "name_key": Q(),
    "digest": Q(),
    "found_digest": ~Q(found_digest=F("digest")),
}


class Tags(models.QuerySet["Tag"]):
    def listed(self) -> "Tags":
        return self.exclude(state=UNLISTED)


def region_has_tags() -> models.Exists:
    """To annotate regions with. Without the order, PostgreSQL reads every tag for an empty one."""
    tags = Tag.objects.listed().filter(registry=OuterRef("pk")).order_by("path")
    registries = Registry.objects.alias(first=models.Subquery(tags.values("pk")[:1]))
    return models.Exists(registries.filter(region=OuterRef("pk"), first__isnull=False))


class Tag(models.Model):
    """A tag at a destination. Only syncs/inventory/update.py changes it."""

    registry = models.ForeignKey(Registry, models.CASCADE, "+", db_index=False)
    path = models.CharField(max_length=400, help_text="Such as shop/1.4/api:v7.")
    state = models.CharField(max_length=12, choices=State, default=UNLISTED)

    digest = models.CharField(max_length=135, blank=True, help_text="What it should have.")
    at = models.DateTimeField("since", default=timezone.now)
    run = models.ForeignKey(SyncRun, models.PROTECT, "+", null=True)
    actor = models.CharField("set by", max_length=150, blank=True)

    found_digest = models.CharField(max_length=135, blank=True)
    checked_at = models.DateTimeField(null=True)
    damage = models.TextField(blank=True, help_text="What a check of its blobs found missing.")
    error = models.TextField(blank=True, help_text="Why it could not be read.")
    reported = models.BooleanField(default=False, help_text="A notice has told of this drift.")
    # A write that a run set out to make, and whose effect is not known yet.
    open_write = models.ForeignKey(ImageResult, models.PROTECT, "+", null=True)

    path_key = SearchField(of="path", max_length=400)
    name_key = LastReferencePart(of="path", max_length=400)

    objects = Tags.as_manager()

    class Meta:
        default_permissions = ["view"]
        constraints = [models.UniqueConstraint(fields=["registry", "path"], name="one_tag_a_path")]
        indexes = [
            models.Index(fields=["at", "id"]),
            *filter_indexes("registry", "state"),
            *(
                models.Index(
                    name=f"tag_{field}_prefix",
                    fields=[field, "at", "id", "registry", "state"],
                    opclasses=[
                        "text_pattern_ops",
                        "timestamptz_ops",
                        "int8_ops",
                        "int8_ops",
                        "text_ops",
                    ],
                    condition=rows or None,
                )
                for field, rows in SEARCHED.items()
            ),
        ]

    def __str__(self) -> str:
        return self.reference

    def get_absolute_url(self) -> str:
        return reverse("tag", args=[self.pk])

    @property
    def reference(self) -> str:
        return f"{self.registry.host}/{self.path}"

    @property
    def repository(self) -> str:
        return self.path.rpartition(":")[0]

    @property
    def can_be_restored(self) -> bool:
        return self.state in (State.CHANGED, State.MISSING)

    @property
    def can_be_accepted(self) -> bool:
        """An image that lacks blobs cannot: nobody could pull it."""
        return self.state in DRIFT and not self.damage


class TagChange(models.Model):
    """One entry of a tag's timeline."""

    class How(models.TextChoices):
        WRITTEN = "written"
        CONFIRMED = "confirmed"  # a sync found the digest that it wanted there already
        FOUND = "found"  # it changed with no run of ours
        ACCEPTED = "accepted"

    tag = models.ForeignKey(Tag, models.CASCADE, "changes")
    at = models.DateTimeField(default=timezone.now)
    how = models.CharField(max_length=10, choices=How)
    digest = models.CharField(max_length=135, blank=True, db_index=True)  # empty: it was absent
    run = models.ForeignKey(TaskRun, models.PROTECT, "+", null=True)
    actor = models.CharField(max_length=150, blank=True)
    reason = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.how} {self.digest}"


class Block(models.Model):
    """A digest that was undone on a tag. No sync puts it back while this exists."""

    tag = models.ForeignKey(Tag, models.CASCADE, "blocks", db_index=False)
    digest = models.CharField(max_length=135)
    run = models.ForeignKey(SyncRun, models.PROTECT, "blocks")  # the undo

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["tag", "digest"], name="one_block_a_digest")]

    def __str__(self) -> str:
        return f"{self.tag}@{self.digest}"

    def get_absolute_url(self) -> str:
        return self.tag.get_absolute_url()

    @property
    def reason(self) -> str:
        return (
            f"Run {self.run_id} undid {self.digest} on this tag, and it is blocked there until an "
            "operator lifts the block."
        )


class OpenFailure(models.Model):
    """Something that a failed sync did not put in place, and that no sync has since."""

    registry = models.ForeignKey(Registry, models.CASCADE, "+", db_index=False)
    path = models.CharField(max_length=400, help_text="A tag, a repository or a prefix.")
    run = models.ForeignKey(SyncRun, models.CASCADE, "open_failures")  # the latest to fail on it

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["registry", "path"], name="one_failure_a_path")
        ]

    def __str__(self) -> str:
        return self.path
