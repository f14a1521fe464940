"""What a sync is asked to do, made from a release or a plan. Nothing here is stored."""

from dataclasses import dataclass
from typing import Any

from syncs.models import Registry, SyncPlan, SyncRun
from syncs.validation import DEFAULT_TIMEOUT, check_route
from tool.reference import Location

Place = tuple[Registry, str]  # a registry, and a path in it


@dataclass(frozen=True)
class Order:
    title: str
    job: dict[str, Any]  # for the tool, less its registries
    source_region: str
    destination_regions: list[str]
    regions: dict[str, str]  # each host's region
    claims: list[str]
    timeout: int
    plan: str = ""
    pinned: dict[str, Any] | None = None  # which earlier run chose the images

    def new_run(self, **fields: Any) -> SyncRun:
        return SyncRun(
            kind="sync",
            title=self.title,
            plan=self.plan,
            source_region=self.source_region,
            destination_regions=", ".join(self.destination_regions),
            claims=self.claims,
            timeout=self.timeout,
            request=vars(self),
            **fields,
        )


def release_order(source: Place, destinations: list[Place], timeout: int | None = None) -> Order:
    """The newest tag of every repository under a `product/version` path."""
    plan = SyncPlan(newest=1, timeout=timeout or DEFAULT_TIMEOUT)
    return _order(plan, source, destinations)


def plan_order(plan: SyncPlan) -> Order:
    destinations = [
        (each.registry, each.location.path)
        for each in plan.destinations.select_related("registry__region")
    ]
    return _order(plan, (plan.source, plan.source_path), destinations)


def _order(plan: SyncPlan, source: Place, destinations: list[Place]) -> Order:
    origin, *targets = (Location(registry.host, path) for registry, path in (source, *destinations))
    check_route(origin, targets, prefix=plan.scope == SyncPlan.Scope.PREFIX)
    job = plan.job(origin, targets)
    return Order(
        title=plan.name or _describe(source, destinations),
        job=job,
        source_region=source[0].region.name,
        destination_regions=list(dict.fromkeys(r.region.name for r, _ in destinations)),
        regions={registry.host: registry.region.name for registry, _ in (source, *destinations)},
        claims=[destination for rule in job["rules"] for destination in rule["destinations"]],
        timeout=plan.timeout,
        plan=plan.name,
    )


def _describe(source: Place, destinations: list[Place]) -> str:
    registry, path = source
    regions = ", ".join(each.region.name for each, _ in destinations)
    renamed = destinations[0][1]
    title = f"{path} from {registry.region} to {regions}"
    return title if renamed == path else f"{title} as {renamed}"
