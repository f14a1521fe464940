"""Prometheus metrics. They come from the database, so every host gives the same answer."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from django.conf import settings
from django.db.models import (
    OuterRef,
    Subquery,
)
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from portal.jobs.lanes import LaneState, lane_states
from portal.jobs.models import UNFINISHED, Status
from syncs.dashboard.regions import region_states
from syncs.history.totals import BUCKETS, OUTCOMES, sync_totals
from syncs.models import SyncPlan, SyncRun
from syncs.models.inventory import NOT_CLEAN

ENDINGS = [status for status in Status.values if status not in UNFINISHED]
LANE_GAUGES: dict[str, tuple[str, Callable[[LaneState], float]]] = {
    "queue_waiting": ("Jobs that wait.", lambda lane: lane.waiting),
    "queue_running": ("Jobs that a worker holds.", lambda lane: len(lane.running)),
    "queue_oldest_waiting_seconds": (
        "Age of the oldest waiting job.",
        lambda lane: lane.oldest_wait.total_seconds() if lane.oldest_wait else 0,
    ),
    "queue_paused": ("1 while the lane is paused.", lambda lane: bool(lane.pause)),
    "workers": (
        "Live workers on all hosts.",
        lambda lane: sum(each.record.workers for each in lane.clusters if each.is_alive),
    ),
}


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        text = "Metrics are off. Set TRANSSHIP_METRICS_TOKEN to turn them on.\n"
        return HttpResponse(text, "text/plain", status=404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(
        token.strip(), settings.METRICS_TOKEN
    ):
        text = "Send the metrics token as Authorization: Bearer TOKEN.\n"
        return HttpResponse(text, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(_Database()), CONTENT_TYPE_PLAIN_0_0_4)


class _Database(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _lanes()
        yield from _syncs()
        yield _last_successes()
        yield from _regions()


def _lanes() -> Iterator[Metric]:
    lanes = lane_states()
    for name, (about, value_of) in LANE_GAUGES.items():
        gauge = GaugeMetricFamily(f"transship_{name}", about, labels=["lane"])
        for lane in lanes:
            gauge.add_metric([lane.name], value_of(lane))
        yield gauge


def _syncs() -> Iterator[Metric]:
    totals = sync_totals()
    runs = CounterMetricFamily("transship_syncs", "Syncs that have ended.", labels=["status"])
    for status in ENDINGS:
        runs.add_metric([status], totals[f"runs {status}"])
    images = CounterMetricFamily("transship_images", "Their image results.", labels=["outcome"])
    for outcome in OUTCOMES:
        images.add_metric([outcome], totals[outcome])
    yield from (runs, images)
    yield CounterMetricFamily("transship_sent_bytes", "Bytes sent.", totals["bytes_sent"])
    yield CounterMetricFamily("transship_saved_bytes", "Bytes not sent.", totals["bytes_saved"])
    within = accumulate(totals[f"bucket {n}"] for n in range(len(BUCKETS) + 1))
    yield HistogramMetricFamily(
        "transship_sync_duration_seconds",
        "From a sync's first attempt to its end.",
        buckets=list(zip([*map(str, map(float, BUCKETS)), "+Inf"], within, strict=True)),
        sum_value=totals["seconds"],
    )


def _last_successes() -> Metric:
    name = "transship_plan_last_success_timestamp_seconds"
    gauge = GaugeMetricFamily(name, "When the plan last succeeded; 0 if never.", labels=["plan"])
    good = SyncRun.objects.filter(plan=OuterRef("pk"), status=Status.SUCCEEDED).order_by("-pk")
    for plan, at in SyncPlan.objects.values_list("name", Subquery(good.values("finished_at")[:1])):
        gauge.add_metric([plan], at.timestamp() if at else 0)
    return gauge


def _regions() -> Iterator[Metric]:
    about = "Tags that are not as the inventory has them, or could not be read."
    tags = GaugeMetricFamily("transship_drifted_tags", about, labels=["region", "state"])
    name = "transship_region_verified_timestamp_seconds"
    about = (
        "When its last verification ended; 0 if there was none, or it could not read everything."
    )
    verified = GaugeMetricFamily(name, about, labels=["region"])
    for each in region_states():
        for state in NOT_CLEAN:
            tags.add_metric([each.region.name, state], each.tags.get(state, 0))
        at = each.verified_at if each.last_status == Status.SUCCEEDED else None
        verified.add_metric([each.region.name], at.timestamp() if at else 0)
    yield from (tags, verified)
