"""Tests a registry's connection, and notes the releases in its catalog."""

from collections import defaultdict
from typing import Any

from django.contrib.auth.models import User

from portal.jobs.kinds import Event, Verdict
from syncs.models import Inspection, Registry
from syncs.tool_job import ToolJob


class InspectJob(ToolJob):
    label = "Connection test"
    lane = "short"

    def prepare(self) -> dict[str, Any]:
        return {"action": "inspect", "registries": self.registries([self.run.request["host"]])}

    def record(self, events: list[Event]) -> None:
        registry = Registry.objects.filter(host=self.run.request["host"]).first()
        for event in events:
            if registry and event["event"] == "inspected":
                releases = releases_in(event.get("repositories") or [])
                found = {"result": event["result"], "message": event["text"], "releases": releases}
                Inspection(registry=registry, **found).save()

    def conclude(self, closing: Event, exit_status: int) -> Verdict:
        found = Inspection.objects.filter(
            registry__host=self.run.request["host"], at__gte=self.run.created_at
        ).first()
        return super().conclude({"text": found.message} if found else closing, exit_status)

    def may_view(self, user: User) -> bool:
        return user.has_perm("syncs.view_registry")


def releases_in(repositories: list[str]) -> dict[str, list[str]]:
    """Each product's versions, from names of the form product/version/image."""
    versions = defaultdict(set)
    for name in repositories:
        if name.count("/") >= 2:
            product, version, _ = name.rsplit("/", 2)
            versions[product].add(version)
    return {product: sorted(found) for product, found in sorted(versions.items())}
