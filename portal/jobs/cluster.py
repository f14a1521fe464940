"""One lane's django-q2 cluster. The only module that leans on django-q2's internals."""

import os
import signal
import socket
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from multiprocessing.sharedctypes import RawValue
from typing import Any

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.models import Schedule
from django_q.scheduler import scheduler
from django_q.worker import worker
from setproctitle import getproctitle, setproctitle

from portal.jobs import periodic, runner
from portal.jobs.broker import LeaseBroker
from portal.jobs.forksafe import FileLock, Flag, shared_value
from portal.jobs.models import Cluster
from portal.server.supervisor import Service

FORGET_AFTER = timedelta(days=1)
REPLACE_PUSHER_AFTER = timedelta(seconds=30)  # longer than it may wait for SQLite's lock


class WatchedBroker(LeaseBroker):
    """Tells the cluster when its pusher, which is another process, last polled the queue."""

    def __init__(self, lane: str) -> None:
        super().__init__(lane)
        self.polled_at: Any = RawValue("d", time.monotonic())

    def dequeue(self) -> list[tuple[int, str]]:
        self.polled_at.value = time.monotonic()
        return super().dequeue()


class LaneCluster(Sentinel):  # type: ignore[misc]
    """SIGTERM lets running jobs finish; SIGINT stops them now and requeues them."""

    def __init__(self, name: str) -> None:
        Conf.WORKERS, Conf.SCHEDULER = settings.JOB_LANES[name], False  # see _run_schedules
        broker = WatchedBroker(name)
        broker.cluster_id = uuid.uuid4()
        super().__init__(Flag(), Flag(), broker.cluster_id, broker, start=False)
        # A drain stops the pusher at once, not at the guard's next round.
        self.event_out = self.stop_event
        for queue in (self.task_queue, self.result_queue):
            queue._rlock, queue._wlock = FileLock(), FileLock()
            queue.size.count = shared_value("i", 0)
        self._reported_at = -float("inf")

    @classmethod
    def serve(cls, name: str) -> None:
        lane = cls(name)
        runner.halt = Flag()
        signal.signal(signal.SIGTERM, lane._on_signal)
        signal.signal(signal.SIGINT, lane._on_signal)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        lane.start()
        with suppress(Error):
            Cluster.objects.filter(pk=lane.cluster_id).delete()

    def _on_signal(self, number: int, frame: object) -> None:
        if os.getpid() != self.pid:  # aimed at one process of the pool, which is then replaced
            os._exit(128 + number)
        self.stop_event.set()
        if number == signal.SIGINT:
            runner.halt.set()

    def spawn_pusher(self) -> Any:
        self.broker.polled_at.value = time.monotonic()
        return super().spawn_pusher()

    def spawn_worker(self) -> None:
        timer = shared_value("f", -1)
        self.spawn_process(worker, self.task_queue, self.result_queue, timer, self.timeout)

    def status(self) -> str:
        """django-q2 asks for this on every round, which makes it the place for the heartbeat."""
        if time.monotonic() - self._reported_at > Cluster.REPORT_EVERY:
            self._reported_at = time.monotonic()
            if self.pusher and self._pusher_silence() > REPLACE_PUSHER_AFTER:
                self.pusher.kill()  # the guard starts another
            try:
                self._report()
                self._run_schedules()
            except Error:
                connection.close()
        return str(super().status())

    def _pusher_silence(self) -> timedelta:
        if self.stop_event.is_set():  # a drain has stopped it
            return timedelta()
        return timedelta(seconds=time.monotonic() - self.broker.polled_at.value)

    def _report(self) -> None:
        """A cluster whose pusher is stuck starts nothing, so it counts as seen when that was."""
        here = {"lane": self.broker.list_key, "host": socket.gethostname()}
        state = {"seen_at": Now() - self._pusher_silence(), "draining": self.stop_event.is_set()}
        with transaction.atomic():
            if not Cluster.objects.filter(pk=self.cluster_id).update(**state):
                periodic.schedule()
                Cluster.objects.create(
                    pk=self.cluster_id, pid=self.pid, workers=Conf.WORKERS, **here
                )
            # This one takes the place of any that died here; elsewhere they are shown for a while.
            forgotten = (Q(**here) & ~Q(pk=self.cluster_id)) | Q(seen_at__lt=Now() - FORGET_AFTER)
            Cluster.objects.filter(forgotten).exclude(pk__in=Cluster.objects.alive()).delete()

    def _run_schedules(self) -> None:
        """More often than django-q2's guard does, which is every 30 s."""
        if not self.stop_event.is_set() and Schedule.objects.filter(next_run__lt=timezone.now()):
            title = getproctitle()
            scheduler(self.broker)
            setproctitle(title)  # a task that runs in place renames its process


def lane_services(lanes: Iterable[str]) -> list[Service]:
    return [Service(f"{lane} cluster", partial(LaneCluster.serve, lane)) for lane in lanes]
