"""Starting a connection test."""

from collections.abc import Collection
from typing import Literal

from portal.jobs import queue
from portal.jobs.callers import Caller
from portal.jobs.models import Batch, TaskRun
from syncs.models import Registry
from syncs.models.frozen import Frozen
from syncs.models.request import Endpoint

TIMEOUT = 60


class InspectRequest(Frozen):
    version: Literal[2]
    registry: Endpoint
    connection: str = ""  # the registry's connection_key when the test was asked for


def inspect_registries(registries: Collection[Registry], caller: Caller) -> list[TaskRun]:
    caller.require("syncs.start_sync", "test connections")
    runs = [new_inspection(registry) for registry in registries]
    return queue.enqueue_all(runs, caller, Batch() if len(runs) > 1 else None)


def new_inspection(registry: Registry) -> TaskRun:
    """A run that tests the registry's connection, and notes the releases that it holds."""
    return TaskRun(
        kind="inspect",
        title=f"Test the connection to {registry.host}",
        request=InspectRequest(
            version=2, registry=Endpoint.at(registry), connection=registry.connection_key
        ).stored(),
        timeout=TIMEOUT,
    )
