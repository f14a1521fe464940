from django.db import models


class Outcome(models.TextChoices):
    PENDING = "pending"
    COPIED = "copied"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    SKIPPED = "skipped"  # the run ended before it got to write the tag
    UNSETTLED = "unsettled"  # the tag may have been written, and could not be read since


IN_PLACE = (Outcome.COPIED, Outcome.UNCHANGED)
COUNTED = [each for each in Outcome.values if each != Outcome.PENDING]  # on a run


class Subject(models.TextChoices):
    IMAGE = "image"
    REPOSITORY = "repository"
    PREFIX = "prefix"


class Cause(models.TextChoices):
    """Of a failure. Trying the same again can mend only a transient one."""

    TRANSIENT = "transient"
    CONFLICT = "conflict"
    BLOCKED = "blocked"
    GONE = "gone"
    UNSIGNED = "unsigned"
    IMMUTABLE = "immutable"


RETRIABLE = (None, Cause.TRANSIENT)


class ImageRow(models.Model):
    """What the tool reported of one image at one destination.

    A failure to choose any image has a row too. It names a repository or a prefix, with no tag.
    """

    subject = models.CharField(max_length=10, choices=Subject, default=Subject.IMAGE)
    source = models.CharField(max_length=700)
    destination = models.CharField(max_length=700)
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
    writing = models.BooleanField(default=False, help_text="An attempt set out to write its tag.")
    # These three are null where they do not apply, and in rows from before the inventory.
    expected_digest = models.CharField(max_length=135, null=True)  # noqa: DJ001
    pinned = models.BooleanField(null=True)  # it came with the request, and was not selected
    cause = models.CharField(max_length=10, choices=Cause, null=True)  # noqa: DJ001
    # The fingerprint of the key that signed it, where its region asks for one.
    signer = models.CharField(max_length=71, null=True)  # noqa: DJ001
    bytes_sent = models.PositiveBigIntegerField(default=0)
    error = models.TextField(blank=True)
    at = models.DateTimeField("time")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.destination
