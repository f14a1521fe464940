"""What has pages besides syncs: a batch, a preview, a release check and exports."""

from datetime import timedelta

from django.utils import timezone
from django_q.models import OrmQ

from exports.models import Export
from portal.jobs.models import Batch, TaskRun
from syncs.models import PreviewImage, Registry, ReleaseCheck, ReleaseLine
from tests.benchmarks.portal.history import HOST, REGIONS, digest
from tests.syncs.history.records import request_for

RUNS_A_BATCH, IMAGES_A_RELEASE, EXPORTS = 100, 30, 30


def add(owner):
    """They follow the syncs that history.fill wrote."""
    now = timezone.now()
    ended = {"status": "succeeded", "trigger": "admin", "timeout": 600, "finished_at": now}
    ended |= {"actor": owner.username, "actor_id": owner.pk, "started_at": now}
    TaskRun.objects.filter(pk__range=(3, 2 + RUNS_A_BATCH)).update(batch=Batch.objects.create())
    request = request_for("shop/1.4", REGIONS, HOST).stored()
    dry_run = ended | {"title": "shop/1.4 from east to every region", "request": request}
    east = Registry.objects.get(region__name="east")
    for run in (
        TaskRun.objects.create(kind="preview", **dry_run),
        ReleaseCheck.objects.create(kind="check", registry=east, release="shop/1.4", **dry_run),
    ):
        rows = PreviewImage.objects.bulk_create(_findings(run, IMAGES_A_RELEASE, REGIONS))
        _add_lines(run, rows)
    file = {"log_type": "runs", "format": "csv", "rows": 1000, "size": 300_000}
    for _ in range(EXPORTS):
        expiry = now + timedelta(days=7)
        Export.objects.create(kind="export", title="Runs (CSV)", expires_at=expiry, **file, **ended)


def add_large_release(images, regions=49):
    """The check of shop/9, as it stands while it runs."""
    names = [f"region{n}" for n in range(regions)]
    run = ReleaseCheck.objects.create(
        **{"kind": "check", "status": "running", "trigger": "admin", "timeout": 600},
        **{"registry": Registry.objects.get(region__name="east"), "release": "shop/9"},
        request=request_for("shop/9", names, HOST).stored(),
        regions_behind=names,
        lease_token="held",
        queue_entry=OrmQ.objects.create(key="short", lock=timezone.now() + timedelta(days=1)),
    )
    _add_lines(run, PreviewImage.objects.bulk_create(_findings(run, images, names, "shop/9")))


def _add_lines(run, rows):
    behind = {row.source: row.outcome != "unchanged" for row in rows}
    lines = (ReleaseLine(run=run, source=each, is_behind=behind[each]) for each in behind)
    ReleaseLine.objects.bulk_create(lines)


def _findings(run, images, regions, release="shop/1.4"):
    for n in range(images):
        path = f"{release}/service{n}:v7"
        for region in regions:
            yield PreviewImage(
                run=run,
                at=run.created_at,
                source=f"registry.east.test/{path}",
                destination=f"registry.{region}.test/{path}",
                source_region="east",
                destination_region=region,
                source_digest=digest(path),
                digest=digest(path),
                previous_digest=digest(f"before {path}"),
                outcome=("new", "changed", "unchanged")[n % 3],
            )
