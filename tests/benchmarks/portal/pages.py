"""Every list, filter, search, page and poll. Each filter meets what is common, old and absent."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from exports.models import Export
from portal.jobs.models import Batch, TaskRun
from syncs.models import ImageResult, Region, Registry, SyncPlan
from tests.benchmarks.portal.history import IMAGES_A_RUN, digest

POLL = "after="


def paths(runs):
    """Each path by its name. They are the same few, whatever the number of runs."""
    today = timezone.now().date()
    month = f"start={today - timedelta(700)}&end={today - timedelta(670)}"
    years = f"start={today - timedelta(1090)}&end={today - timedelta(300)}"
    dates = {"a month": month, "two years": years, "no day": "end=2001-01-01"}
    run_filters = (
        _named(
            *("status=succeeded", "status=failed", "status=cancelled", "trigger=api"),
            *("trigger=command", "actor=pipeline", "actor=person7", "actor=nobody"),
            *("actor=pipeline&status=cancelled", "actor=pipeline&trigger=schedule"),
        )
        | dates
        | {"failed in a month": f"status=failed&{month}"}
    )
    sync_filters = (
        run_filters
        | _named(
            *("region=east", "region=retired", "region=nowhere", "plan=mirror", "plan=plan7"),
            *("plan=none", "plan=mirror&status=cancelled", "plan=mirror&actor=pipeline"),
            *("status=succeeded&region=retired", "status=succeeded&region=nowhere"),
            "region=east&trigger=command",
            *("from_region=west", "to_region=east", "from_region=east&to_region=retired"),
        )
        | {"a region in a month": f"region=west&{month}"}
    )
    searches = {
        "a digest copied once": f"q={digest('legacy/1.0/api:v7')}",
        "a digest's start, checked hourly": f"q={digest('base/images/api:latest')[7:15]}",
        "an unknown digest": "q=0123456789ab",
        "a name in a month": f"q=api&{month}",
    } | _named(
        *("q=sha256:a", "q=api", "q=shop", "q=shop3/1.4", "q=legacy", "q=nothing"),
        *("q=registry.east.test/legacy/1.0/api:v7", "q=legacy&region=retired"),
        *("q=shop&outcome=failed", "q=shop&outcome=unchanged", "q=base&outcome=copied"),
    )
    image_filters = dates | _named(
        *("outcome=copied", "outcome=failed", "outcome=pending", "region=west", "region=retired"),
        *("region=nowhere", "region=west&outcome=pending"),
    )
    audit_filters = dates | _named(
        *("actor=pipeline", "actor=nobody", "action=start", "action=rotate", "kind=run"),
        *("subject=plan7", "subject=none", "kind=run&action=rotate", "kind=run&action=change"),
        *("actor=person7&kind=credential", "action=download&actor=nobody"),
    )
    sign_in_filters = dates | _named(
        *("username=person7", "outcome=failed", "outcome=throttled", "address=192.0.2.7"),
        *("address=192.0.2.250", "username=person7&outcome=throttled"),
    )
    job_filters = run_filters | _named(
        "kind=sync", "kind=notice", "q=pipeline", "q=shop", "q=zz", "q=7"
    )
    tag_filters = dates | _named(
        *("region=west", "region=east", "state=changed", "state=missing"),
        *("region=west&state=in_place", "region=west&state=changed", "region=west&q=legacy"),
    )
    last_page = {"the last page": "before=40"}
    lists = {
        "/runs/": sync_filters | last_page,
        "/images/": image_filters
        | searches
        | {"a deep page": f"before={runs * IMAGES_A_RUN // 2}"},
        "/trace/": searches,
        "/inventory/": tag_filters | searches | {"a deep page": f"before={runs * 2}"},
        "/api/v1/tags": tag_filters | _named("q=api", "q=legacy"),
        "/audit/": audit_filters | last_page,
        "/sign-ins/": sign_in_filters | last_page,
        "/admin/jobs/taskrun/": job_filters | last_page,
        "/admin/syncs/imageresult/": _named("outcome=pending", "q=legacy", "q=api") | dates,
        "/api/v1/runs": sync_filters,
        "/releases/": {
            "a release": "source_region=east&source_product=shop&source_version=1.4",
            "a large release": "source_region=east&source_product=shop&source_version=9",
        },
        "/runs/1/": {"a poll": f"{POLL}{runs * 2}&revision=0"},
        "/runs/2/": {"a poll": f"{POLL}48&revision=0"},
        "/runs/1/log/": {"the end": f"line={runs * 2}"} | _named("q=copied", "q=nothing"),
        "/runs/2/log/": _named("q=copied"),
    }
    ids = _ids()
    found = {path: path.format_map(ids) for path in (*OTHERS, *lists)}
    for path, queries in lists.items():
        found |= {f"{path} {name}": f"{path}?{query}" for name, query in queries.items()}
    return found


OTHERS = [
    *("/", "/sync/", "/workers/", "/tokens/", "/password/", "/login/", "/healthz", "/metrics"),
    *("/runs/{preview}/", "/batches/{batch}/"),
    *("/inventory/1/", "/inventory/blocks/", "/inventory/resolve/", "/api/v1/blocks"),
    *("/runs/2/log/raw/", "/runs/2/notices/"),
    *("/exports/", "/exports/all/", "/exports/{export}/", "/runs/{export}/"),
    *("/admin/", "/admin/syncs/credential/", "/admin/syncs/noticetarget/"),
    *("/admin/auth/user/", "/admin/auth/user/{user}/change/"),
    *("/admin/syncs/region/", "/admin/syncs/region/{region}/change/"),
    *("/admin/syncs/registry/", "/admin/syncs/registry/{registry}/change/"),
    *("/admin/syncs/syncplan/", "/admin/syncs/syncplan/{plan}/change/"),
    *("/admin/syncs/syncplan/add/", "/admin/syncs/imageresult/{image}/change/"),
    *("/api/v1/runs/1", "/api/v1/runs/1/output", "/api/v1/runs/2/images"),
    *("/api/v1/plans", "/api/v1/plans/{plan}", "/api/v1/batches/{batch}"),
    *("/api/v1/exports", "/api/v1/exports/{export}", "/api/v1/openapi.json"),
]


def _ids():
    """What the names in braces stand for."""
    tables = {"batch": Batch, "export": Export, "image": ImageResult, "plan": SyncPlan}
    tables |= {"region": Region, "registry": Registry, "user": User}
    ids = {name: model.objects.earliest("pk").pk for name, model in tables.items()}
    return ids | {"preview": TaskRun.objects.get(kind="preview").pk}


def _named(*queries):
    return {query: query for query in queries}
