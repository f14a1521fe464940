"""The products and versions that the release form offers."""

import re
from typing import Any

from django.db.models import Q
from django.utils import timezone

from portal.jobs import queue
from portal.jobs.callers import SYSTEM
from portal.jobs.models import TaskRun
from syncs.models import Inspection, Registry
from syncs.models.request import Endpoint
from syncs.registries.inspection import new_inspection
from syncs.releases.checks import FRESH_FOR
from syncs.rules.access import Access


def suggestions(registry: Registry, product: str, access: Access) -> dict[str, Any]:
    """From the last connection test. If that is old, a job repeats it; no page waits."""
    found = Inspection.objects.filter(registry=registry).first()
    releases = _readable(found.releases if found else {}, Endpoint.at(registry), access)
    matching = [name for name in releases if name == product] or [
        name for name in releases if product in name
    ]
    return {
        "inspection": found,
        "looking": _refresh(registry, found),
        "products": list(releases),
        "versions": _highest_first(releases.get(product, [])),
        "releases": [
            (name, version)
            for name in matching[:12]
            for version in _highest_first(releases[name])[: 12 // len(matching[:12])]
        ],
    }


def _readable(
    releases: dict[str, list[str]], root: Endpoint, access: Access
) -> dict[str, list[str]]:
    if access.is_site_wide:
        return releases
    versions = {
        product: [each for each in every if access.may_read(root.join(f"{product}/{each}"))]
        for product, every in releases.items()
    }
    return {product: some for product, some in versions.items() if some}


def _refresh(registry: Registry, found: Inspection | None) -> bool:
    """Returns whether a test is under way."""
    since = timezone.now() - FRESH_FOR
    if found and found.at > since:
        return False
    this_one = Q(kind="inspect", request__registry__registry_id=registry.pk)
    if TaskRun.objects.queued("short").filter(this_one).exists():
        return True
    if TaskRun.objects.filter(this_one, created_at__gt=since).exists():
        return False  # it failed before it could report
    queue.enqueue_all([new_inspection(registry)], SYSTEM)
    return True


def _highest_first(versions: list[str]) -> list[str]:
    def with_numbers_padded(version: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), version)

    return sorted(versions, key=with_numbers_padded, reverse=True)
