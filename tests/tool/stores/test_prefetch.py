"""A prefetched tag is read once, and carries the time at which its request was sent."""

import time

import pytest
import uvloop

from tests.support.images import image
from tests.tool.running import job_for, rule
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
                prefetcher = TagPrefetcher(stores)
                prefetcher.start(reference)
                return await prefetcher.get(reference), await prefetcher.get(reference)
        finally:
            await stores.close()

    first, second = uvloop.run(read_twice())

    *_, (_, earlier_request), (path, arrived) = arrivals
    assert first == second
    assert first.digest == digest
    assert answered_by in path
    assert earlier_request < first.sent_at < arrived
