"""A prefetched tag is read once, and carries the time at which its request was sent."""

import threading
import time

import pytest
import uvloop

from tests.support.images import image
from tests.tool.running import job_for, mirror, rule
from tool.cache import Cache
from tool.http.preconnect import Preconnector
from tool.http.retry import Retries
from tool.oci.reference import Reference
from tool.protocol.spec import JobSpec
from tool.stores.pool import StorePool
from tool.stores.prefetch import TagPrefetcher
from tool.tasks import task_scope

APP = image("app")


@pytest.mark.parametrize(
    ("name", "digest", "answered_by"),
    [
        ("app:v1", APP.digest, "/manifests/"),
        ("app:v2", "", "tags/list"),
        ("new:v1", "", "tags/list"),
    ],
)
def test_a_read_is_dated_by_the_request_that_answered_it(target, name, digest, answered_by):
    target.push("app", "v1", APP)
    arrivals = []
    target.fault("", lambda call: arrivals.append((call.path, time.monotonic())))
    job = JobSpec.parse(job_for([target], rule(f"{target.host}/other", f"{target.host}/app")))
    reference = Reference.parse(f"{target.host}/{name}")

    async def read_twice():
        stores = StorePool(job, Retries(0, print), Cache(""), Preconnector())
        try:
            async with task_scope():
                prefetcher = TagPrefetcher(stores, Cache(""))
                prefetcher.start(reference)
                return await prefetcher.get(reference), await prefetcher.get(reference)
        finally:
            await stores.close()

    first, second = uvloop.run(read_twice())

    *_, (_, earlier_request), (path, arrived) = arrivals
    assert first == second
    assert first.digest == digest
    assert answered_by in path
    assert earlier_request < first.read_at < arrived


@pytest.mark.parametrize(("synced_before", "method"), [(False, "GET"), (True, "HEAD")])
def test_only_a_first_sync_reads_a_near_source_before_the_destination_answers(
    source, target, tmp_path, monkeypatch, synced_before, method
):
    near = property(lambda store: store.host == source.host)
    monkeypatch.setattr("tool.stores.registry.RegistryStore.is_near", near)
    source.push("app", "v1", APP)
    if synced_before:
        mirror(source, target, cache=str(tmp_path)).succeeded()
    reads, asked = [], threading.Event()
    source.fault("/manifests/v1", lambda call: reads.append(call.command) or asked.set())
    target.fault("tags/list", lambda call: asked.wait(30) and None)
    mirror(source, target, cache=str(tmp_path)).succeeded()
    assert reads == [method]
    assert target.digest("app", "v1") == APP.digest
