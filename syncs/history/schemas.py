"""A run as the API and webhooks give it."""

from datetime import datetime

from django.utils import timezone
from ninja import Field, Schema

from portal.jobs.lanes import wait_reason
from portal.jobs.models import Status, TaskRun, Trigger
from syncs.models import Approval, LeftOut, PreviewImage, SyncRun, Verification
from syncs.models.images import COUNTED
from syncs.models.request import Mode, SyncRequest

LEFT_OUT_SHOWN = 200


class ImageCounts(Schema):
    copied: int = 0
    unchanged: int = 0
    failed: int = 0


class LeftOutEntry(Schema):
    source: str
    reason: str


class ApprovalOut(Schema):
    region: str = Field(alias="region_name")
    state: Approval.State
    expires_at: datetime
    decided_by: str
    decided_at: datetime | None
    reason: str = Field(alias="comment")


class RunOut(Schema):
    id: int
    kind: str = Field(description="sync, preview, check or verify.")
    status: Status
    message: str
    title: str
    plan: str = Field(description="Its name at the time.")
    taskid: str = ""
    actor: str
    token: str | None = Field(description="The name of the API token that asked for it.")
    trigger: Trigger
    batch_id: int | None
    origin_id: int | None = Field(description="The first run, if this one repeats or retries it.")
    follows_id: int | None = Field(
        None, description="What it repeats, retries, confirms or undoes."
    )
    promotes_id: int | None = Field(None, description="The run whose images it sends on.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    attempts: int
    images: ImageCounts
    outcomes: dict[str, int] = Field(
        description="Its images by outcome: also skipped and unsettled, new and changed of a "
        "preview, or a verification's tags by state."
    )
    bytes_sent: int = 0
    bytes_saved: int = 0

    @staticmethod
    def resolve_plan(run: TaskRun) -> str:
        if isinstance(run, SyncRun):
            return run.plan_name
        plan = SyncRequest.of(run).plan if run.kind == Mode.PREVIEW else None
        return plan.name if plan else ""

    @staticmethod
    def resolve_images(run: TaskRun) -> dict[str, int]:
        found = _outcomes(run)
        return {
            "unchanged": found.get("in_place", 0),
            "failed": found.get("unreachable", 0),
        } | found

    @staticmethod
    def resolve_outcomes(run: TaskRun) -> dict[str, int]:
        return {name: number for name, number in _outcomes(run).items() if number}


class RunDetail(RunOut):
    age: float | None = Field(description="Seconds since it finished: how old a preview is.")
    left_out: list[LeftOutEntry] = Field(description=f"The first {LEFT_OUT_SHOWN}, with why.")
    reason: str = Field(description="The reason or ticket of whoever asked.")
    approvals: list[ApprovalOut] = Field([], description="One for each region that asks for it.")

    @staticmethod
    def resolve_reason(run: TaskRun) -> str:
        return str(run.request.get("reason", ""))

    @staticmethod
    def resolve_message(run: TaskRun) -> str:
        return f"{run.message} {wait_reason(run)}".strip()

    @staticmethod
    def resolve_age(run: TaskRun) -> float | None:
        return (timezone.now() - run.finished_at).total_seconds() if run.finished_at else None

    @staticmethod
    def resolve_left_out(run: TaskRun) -> list[LeftOut]:
        return list(run.left_out.order_by("pk")[:LEFT_OUT_SHOWN])


def _outcomes(run: TaskRun) -> dict[str, int]:
    if isinstance(run, SyncRun):
        return {name: getattr(run, name) for name in COUNTED}
    if run.kind in tuple(Mode):
        return PreviewImage.objects.filter(run=run).counts()
    return dict(Verification.objects.get(pk=run.pk).counts)
