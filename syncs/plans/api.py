from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Body, Field, ModelSchema, Router, Status
from ninja.pagination import CursorPagination, paginate

from portal.jobs.callers import require
from portal.jobs.models import TaskRun
from portal.jobs.queue import Forbidden
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.history.schemas import RunDetail
from syncs.models import SyncPlan
from syncs.plans.entries import plan_entry, save_plan
from syncs.rules.members import by_role, plans_for
from syncs.runs.schemas import Keyed, Previewable, Rename
from syncs.runs.submit import submit
from syncs.validation import clean_reason

router = Router(tags=["Plans"])


class PlanIn(ModelSchema, extra="forbid"):
    """A plan as `transship apply` takes it."""

    source: str = Field("", description="REGION/path or HOST/path.")
    team: str | None = Field(None, description="The name of the team that owns it.")
    destinations: list[str] = []
    images: list[str | Rename] = []
    repositories: list[str] = []
    include: list[str] = []
    exclude: list[str] = []
    tags: list[str] = []
    exclude_tags: list[str] = []
    platforms: list[str] = []

    class Meta:
        model = SyncPlan
        fields_optional = "__all__"
        fields = [
            *("name", "scope", "tag_regex", "versions", "highest", "newest", "referrers"),
            *("no_index", "overwrite", "deep", "timeout", "schedule", "time_zone"),
            *("in_order", "on_push"),
        ]


class PlanOut(PlanIn, extra="ignore"):
    id: int
    next_due: datetime | None


class PlanSyncIn(Keyed, Previewable):
    pass


def _plans(request: UserRequest, action: str) -> QuerySet[SyncPlan]:
    require(request.user, f"syncs.{action}_syncplan", f"{action} plans")
    plans = plans_for(request.user, action)
    return plans.select_related("source", "team").prefetch_related("destinations__registry")


class PlanPages(CursorPagination):
    def paginate_queryset(self, *args: Any, **kwargs: Any) -> Any:
        page = super().paginate_queryset(*args, **kwargs)
        return page | {"results": [plan_entry(plan) for plan in page["results"]]}


@router.get("plans", response=list[PlanOut])
@paginate(PlanPages, ordering=("pk",))
def list_plans(request: UserRequest) -> QuerySet[SyncPlan]:
    return _plans(request, "view")


@router.post("plans", response={201: PlanOut})
def create_plan(request: UserRequest, body: PlanIn) -> Status[dict[str, Any]]:
    return Status(201, _save(request.user, _plans(request, "add").model(), body))


@router.get("plans/{id:plan_id}", response=PlanOut)
def get_plan(request: UserRequest, plan_id: int) -> dict[str, Any]:
    return plan_entry(get_object_or_404(_plans(request, "view"), pk=plan_id))


@router.patch("plans/{id:plan_id}", response=PlanOut)
def change_plan(request: UserRequest, plan_id: int, body: PlanIn) -> dict[str, Any]:
    """A key that is left out keeps its value."""
    return _save(request.user, get_object_or_404(_plans(request, "change"), pk=plan_id), body)


@router.delete("plans/{id:plan_id}", response={204: None})
def delete_plan(request: UserRequest, plan_id: int) -> Status[None]:
    get_object_or_404(_plans(request, "delete"), pk=plan_id).delete()
    return Status(204, None)


@router.post("plans/{id:plan_id}/sync", response={202: RunDetail})
def sync_plan(
    request: UserRequest,
    plan_id: int,
    body: Body[PlanSyncIn] = PlanSyncIn(),  # noqa: B008
) -> Status[TaskRun]:
    caller, plan = api_starter(request.user), get_object_or_404(SyncPlan, pk=plan_id)
    asked = plan.request(mode=body.mode(), taskid=body.key(), reason=clean_reason(body.reason))
    return Status(202, submit([asked], caller)[0])


def _save(user: User, plan: SyncPlan, body: PlanIn) -> dict[str, Any]:
    entry = body.model_dump(exclude_unset=True)
    if not by_role(user, "syncs.change_syncplan"):
        teams = list(user.teams.all())
        usual = plan.team or (teams[0] if len(teams) == 1 else "")
        name = entry.setdefault("team", str(usual)) or ""
        if name.strip().lower() not in [team.name.lower() for team in teams]:
            raise Forbidden(f"Give one of your teams as `team`: {', '.join(map(str, teams))}.")
    save_plan(plan, entry)
    return plan_entry(SyncPlan.objects.get(pk=plan.pk))
