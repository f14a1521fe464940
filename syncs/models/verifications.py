from typing import Literal

from django.db import models

from portal.jobs.models import TaskRun
from syncs.models.frozen import Frozen
from syncs.models.registries import Region


class VerifyRequest(Frozen):
    version: Literal[1]
    deep: bool = False  # also look for every blob
    settles: int | None = None  # read only the tags that this sync may have written


class Verification(TaskRun):
    """A comparison of tags with the inventory. Its request is a VerifyRequest."""

    region = models.ForeignKey(Region, models.SET_NULL, "verifications", null=True)
    counts = models.JSONField(default=dict, help_text="The region's tags by state, at its end.")

    class Meta:
        default_permissions = ()
