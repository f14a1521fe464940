"""The benchmark's requests, on a small history: what they ask of the database, not how fast."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal.accounts.tokens import ApiToken
from portal.history import filters
from syncs.models.runs import SEARCHED
from tests.benchmarks.portal import history, pages, report, site
from tests.site.setup import HTMX, add_region

RUNS = 200  # enough to fill every page, so that a query for each row would show
MOST_QUERIES = 12  # with the session, the user and their permissions
MORE_QUERIES = {"/": 16, "/admin/syncs/syncplan/{plan}/change/": 16}
STRETCHES = {  # what an index must go straight to, where a wrong one would read on and on
    "/runs/ actor=pipeline&trigger=schedule": ["trigger=? AND actor=?"],
    "/audit/ kind=run&action=change": ["action=? AND kind=?"],
    "/trace/ an unknown digest": [f"outcome=? AND {field}>?" for field in SEARCHED],
}
HISTORY = "|".join(model._meta.db_table for model in history.TABLES)


def queries_by_name(client, settings):
    for name in ("east", "west", *history.SERVICES):
        add_region(name)
    site.populate(RUNS, client.user)
    settings.METRICS_TOKEN = ApiToken.issue(client.user)
    token = {"Authorization": f"Bearer {settings.METRICS_TOKEN}"}
    for name, path in pages.paths(RUNS).items():
        htmx = HTMX if pages.POLL in path else {}
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path, headers=token | htmx).status_code in (200, 286), path
        yield name, [query["sql"] for query in queries]


def plan_of(sql):
    with connection.cursor() as cursor:
        return "\n".join(row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())


def poor_plans(name, queries):
    """By SQLite's. PostgreSQL rightly reads small tables whole: the benchmark shows its."""
    if connection.vendor != "sqlite":
        return []
    plans = "\n".join(plan_of(sql) for sql in queries if " WHERE " in sql)
    unused = [stretch for stretch in STRETCHES.get(name, []) if stretch not in plans]
    return unused + re.findall(f"SCAN (?:{HISTORY}).*", plans)


def counts_history(sql):
    return re.match(f'SELECT COUNT.* FROM "({HISTORY})', sql) and '"run_id" =' not in sql


def test_each_request_takes_few_queries_and_each_filter_an_index(
    transactional_db, signed_in, settings, monkeypatch
):
    monkeypatch.setattr(filters, "RARE", 20)  # so that a small history has common values
    asked, faults = dict(queries_by_name(signed_in("Administrator"), settings)), {}
    for name, queries in asked.items():
        if len(queries) > MORE_QUERIES.get(name, MOST_QUERIES):
            faults[name] = len(queries)
        has_query_string = " " in name
        if has_query_string and (
            poor := [*poor_plans(name, queries), *filter(counts_history, queries)]
        ):
            faults[name] = poor
    assert faults == {}
    assert asked.keys() >= {*report.HEADLINES.values(), *STRETCHES}
