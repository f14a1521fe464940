"""The benchmark's requests, on small histories: what they ask of the database, not how fast."""

from itertools import count

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal.accounts.tokens import ApiToken
from tests.benchmarks.portal import history, pages, report, site
from tests.site.setup import HTMX, add_region

RUNS = 200  # enough to fill every page, so that a query for each row would show
MOST_QUERIES = 20  # with the session, the user and their permissions
GROWTH = 5
FOLLOW_THE_DATA = {  # docs/performance.md says why
    "/metrics",
    "/inventory/ q=base&outcome=copied",
    "/runs/1/log/ q=nothing",
}


@pytest.fixture
def costs(transactional_db, signed_in, settings, monkeypatch):
    """`costs(runs)` gives each request's queries, and SQLite's steps for each byte of its reply."""
    # So that a small history is past the sizes up to which a request reads all there is.
    monkeypatch.setattr("portal.history.filters.RARE", 20)
    monkeypatch.setattr("portal.jobs.filters.MAX_ID_SKEW", 20)
    monkeypatch.setattr("portal.jobs.filters.JobFilter.RECENT", 100)
    monkeypatch.setattr("syncs.history.filters.ImageFilter.RECENT", 100)
    monkeypatch.setattr("syncs.inventory.filters.TagFilter.RECENT", 100)

    def measure(runs):
        call_command("flush", interactive=False)
        client = signed_in("Administrator")
        for name in ("east", "west", *history.SERVICES):
            add_region(name)
        site.populate(runs, client.user)
        settings.METRICS_TOKEN = ApiToken.issue(client.user)
        token = {"Authorization": f"Bearer {settings.METRICS_TOKEN}"}
        return {name: cost_of(client, path, token) for name, path in pages.paths(runs).items()}

    yield measure
    connection.close()  # and with it the progress handler


def cost_of(client, path, headers):
    steps = count()
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(lambda: next(steps) < 0, 100)
    with CaptureQueriesContext(connection) as queries:
        reply = client.get(path, headers=headers | (HTMX if pages.POLL in path else {}))
    assert reply.status_code in (200, 286), path
    return len(queries), 100 * next(steps) / (len(reply.getvalue()) + 10_000)


def test_a_request_takes_few_queries_and_no_more_work_as_history_grows(costs):
    small = costs(RUNS)
    assert small.keys() >= set(report.HEADLINES.values())
    many = {name: n for name, (n, _) in small.items() if n > MOST_QUERIES}
    assert many == {}
    if connection.vendor == "sqlite":  # PostgreSQL rightly reads small tables whole
        large = costs(GROWTH * RUNS)
        grown = {
            name: (small[name][1], steps)
            for name, (_, steps) in large.items()
            if steps > 2 * small[name][1] + 0.1 and name not in FOLLOW_THE_DATA
        }
        assert grown == {}
