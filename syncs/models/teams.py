"""Teams, and where they may ship."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import ProhibitNullCharactersValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from syncs.models.registries import Region


class Team(models.Model):
    name = models.CharField(max_length=100)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="teams", blank=True)
    group = models.CharField(
        "sign-on group",
        max_length=300,
        blank=True,
        help_text="People of this group at the OpenID provider join the team when they sign in, "
        "and others who sign in there leave it.",
    )
    approves = models.ManyToManyField(
        Region,
        related_name="approvers",
        blank=True,
        help_text="Its members may approve other people's syncs to these regions.",
    )

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="one_team_a_name",
                violation_error_message="There is already a team of that name.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def named(cls, name: str) -> "Team":
        ProhibitNullCharactersValidator()(name)
        if team := cls.objects.filter(name__iexact=name.strip()).first():
            return team
        raise ValidationError(f"There is no team named {name[:100]!r}.")


class Grant(models.Model):
    """Lets a team copy from a path to a path. Each stands for all that is below it too."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="grants")
    source_region = models.ForeignKey(Region, models.PROTECT, "+", verbose_name="from region")
    source_path = models.CharField(
        "from path", max_length=255, blank=True, help_text="Such as shop. Empty: the whole region."
    )
    destination_region = models.ForeignKey(Region, models.PROTECT, "+", verbose_name="to region")
    destination_path = models.CharField(
        "to path", max_length=255, blank=True, help_text="Such as shop. Empty: the whole region."
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        source = f"{self.source_region}/{self.source_path}".rstrip("/")
        destination = f"{self.destination_region}/{self.destination_path}".rstrip("/")
        return f"from {source} to {destination}"
