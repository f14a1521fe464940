import re
from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import (
    MaxValueValidator,
    MinValueValidator,
    ProhibitNullCharactersValidator,
)
from django.db import models
from django.utils import timezone

from syncs import cron
from syncs.models.image_list import parse_list, tidy_list
from syncs.models.registries import Registry
from syncs.models.request import Endpoint, Options, PlanLink, SyncRequest
from syncs.models.selection import Selection, Tags
from syncs.models.teams import Team
from syncs.validation import DEFAULT_TIMEOUT, MAX_TIMEOUT, at_field, clean_path, tool_errors
from tool.oci.reference import Location
from tool.protocol.spec import JobSpec
from tool.protocol.tags import names_and_globs

FIELD_OF_JOB_KEY = {
    "source": "source_path",
    "include": "include",
    "exclude": "exclude",
    "names": "tags",
    "regex": "tag_regex",
    "versions": "versions",
    "platforms": "platforms",
}


def words(text: str) -> list[str]:
    """A list as people type it: a line each, or with commas or spaces between."""
    return list(dict.fromkeys(re.findall(r"[^\s,;，]+", text)))  # noqa: RUF001


class SyncPlan(models.Model):
    """A saved sync."""

    class Scope(models.TextChoices):
        PREFIX = "prefix", "The repositories under this path"
        REPOSITORY = "repository", "The one repository of this name"

    name = models.CharField(max_length=200, unique=True)
    team = models.ForeignKey(
        Team,
        models.PROTECT,
        "plans",
        null=True,
        blank=True,
        help_text="Its members may edit the plan, which stays within the team's grants.",
    )
    source = models.ForeignKey(Registry, models.PROTECT, related_name="+")
    source_path = models.CharField(
        max_length=255, blank=True, help_text="Such as shop/1.4. Empty: the whole registry."
    )
    scope = models.CharField("copy", max_length=10, choices=Scope, default=Scope.PREFIX)

    images = models.TextField(
        blank=True,
        help_text="Exactly these under the path, one a line: nginx:1.27, nginx:1.27@sha256:…, "
        "or nginx:1.27 -> web:stable. If one is missing, none is copied.",
    )
    repositories = models.TextField(
        blank=True,
        help_text="Just these names under the path, such as api, web. "
        "Needed for a registry that lists no repositories, such as GitLab.",
    )
    include = models.TextField(blank=True, help_text="Only names that match, such as api-*.")
    exclude = models.TextField(blank=True, help_text="No names that match, such as *-debug.")

    tags = models.TextField(
        blank=True, help_text="Names or patterns, such as latest, v1.*. Empty: all tags."
    )
    tag_regex = models.CharField(
        "tag expression", max_length=500, blank=True, help_text="Also tags that match this regex."
    )
    exclude_tags = models.TextField(blank=True, help_text="Names or patterns, such as *-rc*.")
    versions = models.CharField(
        "version range", max_length=200, blank=True, help_text="Such as >=1.4 <2."
    )
    highest = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Only this many versions of each repository, from the highest down.",
    )
    newest = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Only this many images of each repository, by build time. 1 syncs a release.",
    )
    platforms = models.TextField(
        blank=True, help_text="Such as linux/amd64, linux/arm64. Empty: all, which keeps digests."
    )
    no_index = models.BooleanField(
        "send without an index",
        default=False,
        help_text="Send the one chosen platform as a plain image, for a registry that refuses "
        "indexes.",
    )

    referrers = models.BooleanField(
        "copy signatures", default=True, help_text="Also SBOMs and attestations."
    )
    overwrite = models.BooleanField(
        "move tags",
        default=True,
        help_text="Off: a destination tag that points elsewhere is a conflict, and stays.",
    )
    deep = models.BooleanField(
        "deep check",
        default=False,
        help_text="Confirm every manifest and blob of unchanged images too, and repair holes.",
    )
    in_order = models.BooleanField(
        "first destination first",
        default=False,
        help_text="The others get nothing unless the first destination's registry gets everything.",
    )
    timeout = models.PositiveIntegerField(
        default=DEFAULT_TIMEOUT,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_TIMEOUT)],
        help_text="Seconds after which a run is stopped and fails.",
    )

    on_push = models.BooleanField(
        default=False,
        help_text="Start when the source reports a push. Its registry's page shows how to set "
        "that up.",
    )
    schedule = models.CharField(
        max_length=200,
        blank=True,
        help_text="A cron line, such as 30 2 * * mon-fri. Empty: it runs only when asked.",
    )
    time_zone = models.CharField(
        max_length=60,
        blank=True,
        help_text="The schedule's, such as Asia/Shanghai. Empty: the site's.",
    )
    next_due = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        same = SyncPlan.objects.filter(pk=self.pk, schedule=self.schedule, time_zone=self.time_zone)
        due = same.values_list("next_due", flat=True).first()
        self.next_due = due or self.first_time_after(timezone.now())
        super().save(*args, **kwargs)

    @classmethod
    def named(cls, name: str) -> "SyncPlan":
        ProhibitNullCharactersValidator()(name)
        found = cls.objects.filter(name=name.strip()) or cls.objects.filter(
            name__iexact=name.strip()
        )
        if len(found) != 1:
            raise ValidationError(f"There is no plan named {name[:200]!r}.")
        return found[0]

    @property
    def zone(self) -> str:
        return self.time_zone or settings.TIME_ZONE

    def first_time_after(self, moment: datetime) -> datetime | None:
        return cron.next_time(self.schedule, self.zone, moment)

    def clean(self) -> None:
        if self.images:
            if not self.source_id:
                return
            with at_field("images"):
                self.images = tidy_list(self.images, self.source_location)
        if self.scope == self.Scope.REPOSITORY and not self.source_path:
            raise ValidationError({"source_path": "Name the repository, such as shop/1.4/api."})
        if self.scope == self.Scope.REPOSITORY and self.repositories.strip():
            raise ValidationError({"repositories": "Names under a path need a path as source."})
        if self.repositories.strip() and (self.include + self.exclude).strip():
            raise ValidationError({"repositories": "Give names or patterns, not both."})
        with at_field("repositories"):
            selection = self.selection()
        if self.images and not selection.entries:
            raise ValidationError({"images": "This names no image. Add one, or empty it."})
        if self.images and selection.changed(entries=()) != Selection():
            message = "A list says what is copied, so it takes no other choice of images or tags."
            raise ValidationError({"images": message})
        with tool_errors(FIELD_OF_JOB_KEY):
            source = Location("source.example", self.source_path)
            rules = selection.rules(source, [Location("destination.example", "path")])
            JobSpec.parse({"rules": rules, **self.options().stored()})

    @property
    def source_location(self) -> Location:
        return Location(self.source.host, self.source_path)

    def request(self, **more: Any) -> SyncRequest:
        destinations = self.destinations.select_related("registry__region")
        return SyncRequest(
            source=Endpoint.at(self.source, self.source_path),
            destinations=tuple(Endpoint.at(d.registry, d.location.path) for d in destinations),
            selection=self.selection(),
            options=self.options(),
            timeout=self.timeout,
            in_order=self.in_order,
            plan=PlanLink(id=self.pk, name=self.name, team_id=self.team_id),
            **more,
        )

    def selection(self) -> Selection:
        tags = {
            **names_and_globs(words(self.tags)),
            "regex": self.tag_regex,
            "exclude": words(self.exclude_tags),
            "versions": self.versions,
            "highest": self.highest or None,
            "newest": self.newest or None,
        }
        names = filter(None, map(clean_path, words(self.repositories)))
        return Selection(
            prefix=self.scope == self.Scope.PREFIX,
            repositories=tuple(dict.fromkeys(names)),
            include=tuple(words(self.include.lower())),
            exclude=tuple(words(self.exclude.lower())),
            tags=Tags.model_validate(tags),
            entries=parse_list(self.images, self.source_location) if self.images else (),
        )

    def options(self) -> Options:
        return Options(
            platforms=tuple(words(self.platforms)),
            no_index=self.no_index,
            referrers=self.referrers,
            overwrite=self.overwrite,
            deep=self.deep,
        )


class Destination(models.Model):
    plan = models.ForeignKey(SyncPlan, models.CASCADE, related_name="destinations")
    registry = models.ForeignKey(Registry, models.PROTECT, related_name="+")
    path = models.CharField(
        max_length=255, blank=True, help_text="Empty: the same path as at the source."
    )

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return str(self.location)

    @property
    def location(self) -> Location:
        return Location(self.registry.host, self.path or self.plan.source_path)
