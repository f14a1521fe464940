"""One lane's django-q2 cluster. The only module that leans on django-q2's internals."""

import fcntl
import logging
import os
import signal
import socket
import tempfile
import time
import uuid
from datetime import timedelta
from multiprocessing import Value
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.db.models.functions import Now
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.worker import worker

from portal.jobs import runner
from portal.jobs.broker import LeaseBroker
from portal.jobs.models import Cluster

logger = logging.getLogger(__name__)
FORGET_AFTER = timedelta(days=1)


class FileLock:
    """A lock between processes that the kernel frees when its holder is killed.

    django-q2's own are semaphores: a worker killed while idle dies holding the queue's, and the
    cluster never runs another job.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (open as long as the cluster is)

    def acquire(self, *how_long: Any) -> bool:
        fcntl.lockf(self._file, fcntl.LOCK_EX)
        return True

    def release(self, *error: Any) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN)

    __enter__, __exit__ = acquire, release


class Lane(Sentinel):  # type: ignore[misc]
    """SIGTERM lets running jobs finish; SIGINT stops them now and requeues them."""

    def __init__(self, name: str) -> None:
        Conf.WORKERS = settings.JOB_LANES[name]
        broker = LeaseBroker(name)
        broker.cluster_id = uuid.uuid4()
        super().__init__(runner.Flag(), runner.Flag(), broker.cluster_id, broker, start=False)
        # A drain stops the pusher at once, not at the guard's next round.
        self.event_out = self.stop_event
        for queue in (self.task_queue, self.result_queue):
            queue._rlock, queue._wlock = FileLock(), FileLock()
            queue.size.count = _shared("i", 0)
        self._reported_at = -float("inf")

    def serve(self) -> None:
        runner.halt = runner.Flag()
        signal.signal(signal.SIGTERM, self._on_signal)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        self.start()
        Cluster.objects.filter(pk=self.cluster_id).delete()

    def _on_signal(self, number: int, frame: object) -> None:
        if os.getpid() != self.pid:  # aimed at one process of the pool, which is then replaced
            os._exit(128 + number)
        self.stop_event.set()
        if number == signal.SIGINT:
            runner.halt.set()

    def spawn_worker(self) -> None:
        timer = _shared("f", -1)
        self.spawn_process(worker, self.task_queue, self.result_queue, timer, self.timeout)

    def status(self) -> str:
        """django-q2 asks for this on every round, which makes it the place for the heartbeat."""
        if time.monotonic() - self._reported_at > Cluster.REPORT_EVERY:
            self._reported_at = time.monotonic()
            try:
                self._report()
            except Error:
                connection.close()
        return str(super().status())

    def _report(self) -> None:
        draining = self.stop_event.is_set()
        if Cluster.objects.filter(pk=self.cluster_id).update(seen_at=Now(), draining=draining):
            return
        here = {"lane": self.broker.list_key, "host": socket.gethostname()}
        # This one takes the place of any that died here. One that is alive reports itself again.
        Cluster.objects.filter(**here).delete()
        Cluster.objects.filter(seen_at__lt=Now() - FORGET_AFTER).delete()
        Cluster.objects.create(pk=self.cluster_id, pid=self.pid, workers=self.pool_size, **here)


def _shared(type_code: str, value: int) -> Any:
    return Value(type_code, value, lock=FileLock())  # type: ignore[call-overload]
