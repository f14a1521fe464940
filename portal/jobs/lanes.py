"""The state of each lane, and what operators do to a lane as a whole."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Count, Min
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import OrmQ

from portal.audit.trail import record
from portal.jobs import queue
from portal.jobs.callers import require
from portal.jobs.kinds import job_for
from portal.jobs.models import Cluster, Pause, Status, TaskRun
from portal.jobs.pages import cancel_all
from portal.jobs.paths import PathSet


@dataclass(frozen=True)
class ClusterState:
    record: Cluster
    is_alive: bool
    running: list[TaskRun]

    @property
    def status(self) -> str:
        return "down" if not self.is_alive else "draining" if self.record.draining else "alive"

    @property
    def free(self) -> int:
        return max(self.record.workers - len(self.running), 0) if self.status == "alive" else 0


@dataclass(frozen=True)
class LaneState:
    name: str
    cap: int
    pause: Pause | None
    clusters: list[ClusterState]
    running: list[TaskRun]
    waiting: int
    oldest_wait: timedelta | None

    @property
    def status(self) -> str:
        statuses = {cluster.status for cluster in self.clusters}
        if "alive" in statuses:
            return "paused" if self.pause else "alive"
        return "draining" if "draining" in statuses else "down"


def lane_states() -> list[LaneState]:
    pauses = Pause.objects.in_bulk()
    running = list(
        TaskRun.objects.leased().defer("request", "locked_paths").order_by("queue_entry")
    )
    alive = set(Cluster.objects.alive())
    clusters = [
        ClusterState(each, each in alive, [run for run in running if run.cluster == each.pk])
        for each in Cluster.objects.order_by("host", "started_at")
    ]
    backlog = TaskRun.objects.filter(queue_entry__in=OrmQ.objects.all(), lease_token="")
    waiting = {
        lane: (count, timezone.now() - oldest)
        for lane, count, oldest in backlog.values_list("queue_entry__key").annotate(
            Count("pk"), Min("created_at")
        )
    }
    return [
        LaneState(
            lane,
            cap,
            pauses.get(lane),
            [cluster for cluster in clusters if cluster.record.lane == lane],
            [run for run in running if job_for(run).lane == lane],
            *waiting.get(lane, (0, None)),
        )
        for lane, cap in settings.JOB_LANES.items()
    ]


def wait_reason(run: TaskRun) -> str:
    """Why an unfinished run is not at work, or "" if it is."""
    if run.is_finished or run.is_held or run.is_leased():
        return ""
    lane = job_for(run).lane
    if not Cluster.objects.alive().filter(lane=lane, draining=False).exists():
        return f"No worker of the {lane} lane is alive. It goes on when one is."
    if before := run.step_before():
        return f"It starts when run {before.pk} has succeeded."
    retry = OrmQ.objects.filter(pk=run.queue_entry_id, lock__gt=Now())
    if run.attempts and (due := retry.values_list("lock", flat=True).first()):
        return f"The next try is at {timezone.localtime(due):%H:%M:%S %Z}."
    ahead = TaskRun.objects.in_line(lane).filter(queue_entry__lt=run.queue_entry_id)
    place = f"Number {ahead.filter(lease_token='').count() + 1} in the queue."
    if pause := Pause.objects.filter(lane=lane).first():
        return f"{place} {pause.actor} paused the {lane} lane."
    mine = PathSet()
    mine.add(run.locked_paths)
    for other, locked_paths in (
        ahead.reverse().values_list("pk", "locked_paths") if run.locked_paths else ()
    ):
        if mine.overlap(locked_paths):
            return f"{place} It follows run {other}, which writes the same repositories."
    return place


def set_paused(lane: str, paused: bool, user: User) -> None:
    """A paused lane starts nothing. What is running finishes, and new runs are still accepted."""
    require(user, "jobs.manage_queue", "pause or resume a lane")
    with queue.locked():
        Pause.objects.filter(lane=lane).delete()
        if paused:
            Pause.objects.create(lane=lane, actor=user.username)
        record("pause" if paused else "resume", f"{lane} lane", actor=user)


def cancel_waiting(lane: str, user: User) -> str:
    """Cancels those of the lane's waiting runs that this user may. Says what became of them."""
    require(user, "jobs.manage_queue", "cancel runs")
    return cancel_all(user, TaskRun.objects.queued(lane).filter(status=Status.WAITING).reverse())
