"""Tests a registry's connection, and notes the releases in its catalog."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import Any

from portal.jobs.kinds import CannotStart, Verdict
from syncs.models import Inspection
from syncs.models.request import Endpoint
from syncs.registries.inspection import InspectRequest
from syncs.tool_job import ToolJob
from tool.protocol.events import Event, Finished, Inspected


class InspectJob(ToolJob):
    lane = "short"

    @cached_property
    def registry(self) -> Endpoint:
        return InspectRequest.model_validate(self.run.request).registry

    def prepare(self) -> dict[str, Any]:
        self._tested = self.registries([self.registry])
        self._message = ""
        return {"action": "inspect", "registries": self._tested}

    def record(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Inspected):
                self._message = event.text
                self._store(event)

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        return Verdict.of_exit(exit_status, self._message or finished.text)

    def _store(self, event: Inspected) -> None:
        """Keeps the result, unless the registry was changed or deleted during the test."""
        with suppress(CannotStart):
            if self.registries([self.registry]) == self._tested:
                releases = releases_in(event.repositories or [])
                found = {"result": event.result, "message": event.text, "releases": releases}
                Inspection(registry_id=self.registry.registry_id, **found).save()


def releases_in(repositories: list[str]) -> dict[str, list[str]]:
    """Each product's versions, from names of the form product/version/image."""
    versions = defaultdict(set)
    for name in repositories:
        if name.count("/") >= 2:
            product, version, _ = name.rsplit("/", 2)
            versions[product].add(version)
    return {product: sorted(found) for product, found in sorted(versions.items())}
