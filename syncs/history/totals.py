"""Sums over every sync that has ended, which never go down."""

from collections import Counter
from typing import Any

from django.core.cache import cache
from django.db.models import Case, Count, FloatField, Func, Max, QuerySet, Sum, When
from django.db.models.lookups import LessThanOrEqual

from portal.jobs.models import UNFINISHED, TaskRun
from syncs.models import PrunedTotals, SyncRun

BUCKETS = (1, 5, 15, 60, 300, 900, 3600)  # seconds
OUTCOMES = ("copied", "unchanged", "failed")


def sync_totals() -> Counter[str]:
    """Runs before the oldest unfinished one change only by pruning, so their sum is cached."""
    newest = TaskRun.objects.aggregate(id=Max("pk", default=0))["id"]
    unfinished = TaskRun.objects.filter(status__in=UNFINISHED).values_list("pk", "kind")
    edge = min([newest + 1, *(pk for pk, kind in unfinished if kind == "sync")])
    pruned = PrunedTotals.objects.values_list("totals", flat=True).first() or {}
    pruned_then, counted, totals = cache.get("sync-totals", (None, 0, None))
    if pruned != pruned_then:
        counted, totals = 0, Counter(pruned)
    if edge > counted:
        totals.update(_add_up(SyncRun.objects.filter(pk__gte=counted, pk__lt=edge)))
        cache.set("sync-totals", (pruned, counted := edge, totals), timeout=None)
    totals.update(_add_up(SyncRun.objects.filter(pk__gte=counted)))
    return Counter(totals)


def keep_totals(runs: QuerySet[SyncRun]) -> None:
    """Call in the transaction that deletes them."""
    kept, _ = PrunedTotals.objects.select_for_update().get_or_create(pk=1)
    kept.totals = Counter(kept.totals) + _add_up(runs)
    kept.save()


class _Epoch(Func):
    """Seconds since 1970. On SQLite, Django's own arithmetic calls Python for every row."""

    template = "date_part('epoch', %(expressions)s)"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "((julianday(%(expressions)s) - 2440587.5) * 86400)"
        return self.as_sql(compiler, connection, template=template, **context)


def _add_up(runs: QuerySet[SyncRun]) -> Counter[str]:
    seconds = _Epoch("finished_at") - _Epoch("started_at")
    limits = (When(LessThanOrEqual(seconds, most), then=n) for n, most in enumerate(BUCKETS))
    bucket = Case(When(started_at=None, then=None), *limits, default=len(BUCKETS))
    groups: Any = runs.exclude(finished_at=None).values("status", bucket=bucket)
    sums = {f"all_{name}": Sum(name) for name in (*OUTCOMES, "bytes_sent", "bytes_saved")}
    totals: Counter[str] = Counter()
    for group in groups.annotate(runs=Count("pk"), all_seconds=Sum(seconds, default=0), **sums):
        totals.update({name.removeprefix("all_"): group[name] for name in (*sums, "all_seconds")})
        totals[f"runs {group['status']}"] += group["runs"]
        totals[f"bucket {group['bucket']}"] += group["runs"]
    return totals
