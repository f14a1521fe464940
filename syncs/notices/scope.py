"""Which targets hear of a run. One that is limited to both teams and regions needs both."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from syncs.models import Grant, NoticeTarget, Region, Team
from syncs.models.request import SyncRequest
from syncs.rules.access import Access
from syncs.rules.checks import destination_regions


def targets_of_sync(request: SyncRequest) -> QuerySet[NoticeTarget]:
    """A sync concerns its plan's team, those that ship to its paths, and those that approve."""
    regions = destination_regions(request)
    named = Team.objects.filter(pk__in=NoticeTarget.teams.through.objects.values("team"))
    teams = [
        team.pk
        for team in named
        if (request.plan and request.plan.team_id == team.pk)
        or any(map(Access.of_team(team.pk).may_write, (end for _, end in request.routes)))
        or team.approves.filter(pk__in=regions).exists()
    ]
    return _limited(teams, regions)


def targets_of_region(region: Region | None) -> QuerySet[NoticeTarget]:
    teams = Grant.objects.filter(destination_region=region).values_list("team", flat=True)
    return _limited(teams, [region] if region else [])


def _limited(teams: Iterable[int], regions: Iterable[Region]) -> QuerySet[NoticeTarget]:
    targets = NoticeTarget.objects.filter(Q(teams=None) | Q(teams__in=teams))
    return targets.filter(Q(regions=None) | Q(regions__in=regions)).distinct()
