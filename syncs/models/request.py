"""What a sync is asked to do, made from a release or a plan. Nothing here is stored."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from syncs.models import Registry, SyncPlan, SyncRun
from syncs.validation import DEFAULT_TIMEOUT, check_route
from tool.oci.reference import Location

Place = tuple[Registry, str]  # a registry, and a path in it


@dataclass(frozen=True)
class Order:
    title: str
    job: dict[str, Any]  # for the tool, less its registries
    source_region: str
    destination_regions: list[str]
    regions: dict[str, str]  # each host's region
    locked_paths: list[str]
    timeout: int
    plan: str = ""
    pinned: dict[str, Any] | None = None  # which earlier run chose the images

    def narrowed_to(self, regions: set[str]) -> "Order":
        """An order to sync a release under its own name, with only these of its destinations."""
        [rule] = self.job["rules"]
        hosts = {host: region for host, region in self.regions.items() if region in regions}
        locked_paths = [each for each in rule["destinations"] if Location.parse(each).host in hosts]
        source = Location.parse(rule["source"])
        return replace(
            self,
            title=_title(source.path, self.source_region, list(hosts.values())),
            job=self.job | {"rules": [rule | {"destinations": locked_paths}]},
            destination_regions=list(hosts.values()),
            regions={source.host: self.source_region} | hosts,
            locked_paths=locked_paths,
        )

    def new_run(self, **fields: Any) -> SyncRun:
        return SyncRun(
            kind="sync",
            title=self.title,
            plan=self.plan,
            source_region=self.source_region,
            destination_regions=", ".join(self.destination_regions),
            locked_paths=self.locked_paths,
            timeout=self.timeout,
            request=asdict(self),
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
    source_region = source[0].region.name
    regions = list(dict.fromkeys(registry.region.name for registry, _ in destinations))
    return Order(
        title=plan.name or _title(origin.path, source_region, regions, targets[0].path),
        job=job,
        source_region=source_region,
        destination_regions=regions,
        regions={registry.host: registry.region.name for registry, _ in (source, *destinations)},
        locked_paths=[destination for rule in job["rules"] for destination in rule["destinations"]],
        timeout=plan.timeout,
        plan=plan.name,
    )


def _title(path: str, source: str, destinations: list[str], renamed: str = "") -> str:
    title = f"{path} from {source} to {', '.join(destinations)}"
    return title if renamed in ("", path) else f"{title} as {renamed}"
