"""Runs the web server and the clusters as child processes, and restarts any that die."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from django.db import connections
from setproctitle import setproctitle

logger = logging.getLogger(__name__)
STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
RESTART_GAP = 1  # seconds between two starts of one service
HALT_PATIENCE = 10  # seconds from "stop now" to SIGKILL


@dataclass
class Service:
    """`target` starts with the stop signals blocked, and unblocks them when it is ready to."""

    name: str
    target: Callable[[], None]
    process: BaseProcess | None = None
    started_at: float = -RESTART_GAP

    @property
    def alive(self) -> bool:
        return bool(self.process and self.process.is_alive())

    def send_signal(self, number: signal.Signals) -> None:
        if self.process and self.process.pid and self.alive:
            os.kill(self.process.pid, number)

    def kill(self) -> None:
        """Kills the service with whatever it has left running."""
        if self.process and self.process.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.join()
            self.process = None


class Supervisor:
    """SIGTERM drains: running jobs finish. Ctrl-C, or a second signal, stops and requeues them."""

    def __init__(self, lanes: list[Service], web: list[Service]) -> None:
        self._lanes, self._web = lanes, web
        self._stop: signal.Signals | None = None
        # Only this process holds the writing end, so the others see it close if it is killed.
        self._alive_read, self._alive_write = os.pipe()

    def run(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_signal)
        while not self._stop:
            self._restart_dead(self._web + self._lanes)
        if self._lanes and self._stop == signal.SIGTERM:
            logger.info("Letting running jobs finish. Signal again to stop and requeue them.")
        while self._stop == signal.SIGTERM and any(lane.alive for lane in self._lanes):
            for lane in self._lanes:
                lane.send_signal(signal.SIGTERM)
            self._restart_dead(self._web)  # so that people can watch and cancel meanwhile
        self._halt(self._lanes + self._web)

    def _on_signal(self, number: int, frame: object) -> None:
        self._stop = signal.SIGINT if self._stop else signal.Signals(number)

    def _restart_dead(self, services: list[Service]) -> None:
        for service in services:
            if not service.alive and time.monotonic() - service.started_at >= RESTART_GAP:
                if service.process:
                    logger.warning("The %s stopped; starting it again.", service.name)
                service.kill()
                self._start(service)
        time.sleep(0.05)

    def _halt(self, services: list[Service]) -> None:
        deadline = time.monotonic() + HALT_PATIENCE
        for service in services:
            service.send_signal(signal.SIGINT)
        while any(service.alive for service in services) and time.monotonic() < deadline:
            time.sleep(0.05)
        for service in services:
            service.kill()

    def _start(self, service: Service) -> None:
        connections.close_all()  # a connection must not cross a fork
        service.started_at = time.monotonic()
        process = multiprocessing.get_context("fork").Process(
            target=self._run_in_child, args=[service]
        )
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        process.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        service.process = process

    def _run_in_child(self, service: Service) -> None:
        os.setsid()  # so that Ctrl-C reaches the supervisor alone
        os.close(self._alive_write)
        setproctitle(f"transship: {service.name}")
        self._die_with_supervisor()
        os.register_at_fork(after_in_child=self._die_with_supervisor)
        service.target()

    def _die_with_supervisor(self) -> None:
        def watch() -> None:
            os.read(self._alive_read, 1)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()
