"""The benchmark's requests, on a small history: what they ask of the database, not how fast."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal.models import ApiToken
from tests.portal_bench import history, pages
from tests.site.setup import add_plan

RUNS = 200  # enough to fill every page, so that a query for each row would show
MOST_QUERIES = 12  # with the session, the user and their permissions
MOST_FOR_THE_OVERVIEW = 16
HISTORY = "|".join(model._meta.db_table for model in history.TABLES)


def queries_by_path(client):
    history.fill(RUNS)
    for n in range(20):
        add_plan(f"plan{n}")
    token = {"Authorization": f"Bearer {ApiToken.issue(client.user)}"}
    for path in pages.paths(RUNS).values():
        htmx = {"HX-Request": "true"} if pages.POLL in path else {}
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path, headers=token | htmx).status_code in (200, 286), path
        yield path, [query["sql"] for query in queries]


def reads_a_whole_table(sql):
    """By SQLite's plan. PostgreSQL rightly reads small tables whole: the benchmark shows its."""
    if connection.vendor != "sqlite" or " WHERE " not in sql:
        return False
    with connection.cursor() as cursor:
        steps = [row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()]
    return any(re.match(f"SCAN ({HISTORY})", step) for step in steps)


def counts_history(sql):
    return re.match(f'SELECT COUNT.* FROM "({HISTORY})', sql) and '"run_id" =' not in sql


def test_each_request_takes_few_queries_and_each_filter_an_index(
    transactional_db, regions, signed_in
):
    faults = {}
    for path, queries in queries_by_path(signed_in("Administrator")):
        if len(queries) > (MOST_FOR_THE_OVERVIEW if path == "/" else MOST_QUERIES):
            faults[path] = len(queries)
        for sql in queries if "?" in path else ():
            if reads_a_whole_table(sql) or counts_history(sql):
                faults[path] = sql.partition(" FROM ")[2]
    assert faults == {}
