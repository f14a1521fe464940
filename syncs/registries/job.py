"""Tests a registry's connection, and notes the releases in its catalog."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from portal.jobs.kinds import Verdict
from syncs.models import Inspection, Registry
from syncs.registries.inspection import InspectRequest
from syncs.tool_job import ToolJob
from tool.protocol.events import Event, Finished, Inspected


class InspectJob(ToolJob):
    lane = "short"

    @cached_property
    def request(self) -> InspectRequest:
        return InspectRequest.model_validate(self.run.request)

    def prepare(self) -> dict[str, Any]:
        return {"action": "inspect", "registries": self.registries([self.request.registry])}

    def record(self, events: list[Event]) -> None:
        registry = Registry.objects.filter(pk=self.request.registry.registry_id or 0).first()
        if not registry or self.request.connection not in ("", registry.connection_key):
            return  # it was deleted or changed meanwhile
        for event in events:
            if isinstance(event, Inspected):
                releases = releases_in(event.repositories or [])
                found = {"result": event.result, "message": event.text, "releases": releases}
                Inspection(registry=registry, **found).save()

    def conclude(self, finished: Finished, exit_status: int) -> Verdict:
        found = Inspection.objects.filter(
            registry=self.request.registry.registry_id, at__gte=self.run.created_at
        ).first()
        return Verdict.of_exit(exit_status, found.message if found else finished.text)


def releases_in(repositories: list[str]) -> dict[str, list[str]]:
    """Each product's versions, from names of the form product/version/image."""
    versions = defaultdict(set)
    for name in repositories:
        if name.count("/") >= 2:
            product, version, _ = name.rsplit("/", 2)
            versions[product].add(version)
    return {product: sorted(found) for product, found in sorted(versions.items())}
