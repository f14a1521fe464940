"""A run as the API and webhooks give it."""

from datetime import datetime

from ninja import Field, Schema

from portal.jobs.lanes import wait_reason
from portal.jobs.models import Status, Trigger
from syncs.models import SyncRun


class ImageCounts(Schema):
    copied: int
    unchanged: int
    failed: int


class RunOut(Schema):
    id: int
    status: Status
    message: str
    title: str
    plan: str = Field(description="Its name at the time.")
    taskid: str
    actor: str
    trigger: Trigger
    batch_id: int | None
    origin_id: int | None = Field(description="The first run, if this one repeats or retries it.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    attempts: int
    images: ImageCounts
    bytes_sent: int
    bytes_saved: int

    @staticmethod
    def resolve_plan(run: SyncRun) -> str:
        return run.plan_name

    @staticmethod
    def resolve_images(run: SyncRun) -> SyncRun:
        return run


class RunDetail(RunOut):
    @staticmethod
    def resolve_message(run: SyncRun) -> str:
        return f"{run.message} {wait_reason(run)}".strip()
