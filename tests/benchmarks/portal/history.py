"""Three years of a company's history, written straight to the tables.

Of ten runs, four are a scheduled mirror that finds the same images unchanged, four are releases
that a pipeline sends, and two are people's. Product `legacy` and region `retired` are only in
the oldest fifth, so that there is something common that no recent row has.
"""

import hashlib
import json
import random
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from operator import itemgetter

from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from portal.audit.models import AuditEntry, SignIn, Subject
from portal.jobs.models import OutputLine, TaskRun
from syncs.models import ImageResult, Registry, RunRegion, SyncRun, Tag
from tests.syncs.history.records import request_for

SPAN = timedelta(days=3 * 365)
IMAGES_A_RUN, LINES_A_RUN, LONG_RUN_LINES_A_RUN = 10, 48, 2
REGIONS = ["west", "north", "south", "europe", "asia"]
SERVICES = ["api", "web", "cart", "search", "mail", "pay", "stock", "auth", "feed", "proxy"]
HOST = "registry.{}.test"
TABLES = [TaskRun, SyncRun, RunRegion, ImageResult, Tag, OutputLine, AuditEntry, SignIn]


@cache
def digest(name):
    return f"sha256:{hashlib.sha256(name.encode()).hexdigest()}"


def fill(count):
    """`count` runs, each with 10 image results, 5 tags, 50 lines, 5 audit entries, 2 sign-ins.

    The first run has a 25th of all the lines.
    """
    runs = list(_runs(count))
    with _without_indexes(), transaction.atomic():
        for model in (TaskRun, SyncRun):
            _insert(model, runs)
        regions = (
            {"run_id": run["id"], "name": name, "written": written}
            for run in runs
            for name, written in (("east", ""), (run["region"], run["region"]))
        )
        _insert(RunRegion, regions)
        _insert(ImageResult, (image for run in runs for image in _images(run)))
        written = Registry.objects.exclude(region__name="east").values_list("pk", flat=True)
        _insert(Tag, _tags(runs, list(written)))
        _insert(OutputLine, (line for run in runs for line in _lines(run)))
        _insert(AuditEntry, (entry for run in runs for entry in _entries(run)))
        _link_entries()
        _insert(SignIn, (each for run in runs for each in _sign_ins(run)))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), TABLES):
            cursor.execute(statement)
        if connection.vendor == "postgresql":  # what autovacuum has long done in an old database
            cursor.execute("VACUUM ANALYZE")


def _runs(count):
    chance, start = random.Random(1), timezone.now() - SPAN
    for n in range(1, count + 1):
        at = connection.ops.adapt_datetimefield_value(start + SPAN * n / count)
        old, share = n < count / 5, chance.random()
        region = "retired" if old and n % 2 else chance.choice(REGIONS)
        path = f"{'legacy' if old else f'shop{n % 20}'}/1.{n // 100}"
        if share < 0.4:
            who = {"trigger": "schedule", "actor": "", "plan_name": "mirror", "path": "base/images"}
        elif share < 0.8:
            who = {"trigger": "api", "actor": "pipeline", "plan_name": "", "path": path}
        else:
            person, plan = f"person{chance.randrange(40)}", f"plan{chance.randrange(100)}"
            who = {"trigger": "admin", "actor": person, "plan_name": plan, "path": path}
        failed = chance.random() < 0.05
        yield who | {
            "id": n,
            "taskrun_ptr_id": n,
            "kind": "sync",
            "title": who["plan_name"] or f"{path} from east to {region}",
            "status": "failed" if failed else "succeeded",
            "message": f"{10 - failed} copied, 0 unchanged, {int(failed)} failed.",
            **dict.fromkeys(["created_at", "started_at", "finished_at"], at),
            "timeout": 3600,
            "line_count": LINES_A_RUN + (n == 1) * count * LONG_RUN_LINES_A_RUN,
            "request": _request(who["path"], region),
            "source_region": "east",
            "destination_regions": region,
            "region": region,
            "copied": 10 - failed,
            "failed": int(failed),
            "bytes_sent": 125_000_000,
        }


@cache
def _request(path, region):
    return json.dumps(request_for(path, [region], HOST).stored())


def _images(run):
    mirrored = run["plan_name"] == "mirror"
    for service in SERVICES:
        name = f"{service}:{'latest' if mirrored else 'v7'}"
        path = f"{run['path']}/{name}"
        outcome = "unchanged" if mirrored else "copied"
        yield {
            "run_id": run["id"],
            "at": run["finished_at"],
            "source": f"registry.east.test/{path}",
            "destination": f"registry.{run['region']}.test/{path}",
            "source_region": "east",
            "destination_region": run["region"],
            "source_path": path,
            "destination_path": path,
            "source_name": name,
            "destination_name": name,
            "source_digest": digest(path),
            "digest": digest(path),
            "previous_digest": digest(path if mirrored else f"before {path}"),
            "outcome": "failed" if run["failed"] and service == "pay" else outcome,
            "bytes_sent": 0 if mirrored else 12_500_000,
        }


def _tags(runs, registries):
    """Nearly all are in place. One in 500 has changed."""
    for run in runs:
        for service in SERVICES[:5]:
            name = f"{service}:v{run['id']}"
            path = f"{run['path']}/{name}"
            changed = run["id"] % 100 == 0 and service == "web"
            yield {
                "registry_id": registries[run["id"] % len(registries)],
                **dict.fromkeys(["path", "path_key"], path),
                "name_key": name,
                "state": "changed" if changed else "in_place",
                "digest": digest(path),
                "found_digest": digest(f"other {path}" if changed else path),
                **dict.fromkeys(["at", "checked_at"], run["finished_at"]),
                "run_id": run["id"],
                "actor": run["actor"],
            }


def _lines(run):
    text = f"copied registry.{run['region']}.test/{run['path']}/api:v7 sha256:3f9a1c27d0be 12.5 MB"
    line = {"run_id": run["id"], "at": run["finished_at"], "level": "info", "text": text}
    return (line | {"number": number} for number in range(1, run["line_count"] + 1))


def _entries(run):
    common = {"at": run["created_at"], "address": "192.0.2.1", "via": "page"}
    person, details = f"person{run['id'] % 40}", '{"timeout": {"from": 60, "to": 90}}'
    for actor, action, kind, subject in [
        (run["actor"], "start", "run", f"Run {run['id']}"),
        (person, "export", "run", f"Run {run['id']}"),
        (person, "download", "run", f"Run {run['id']}"),
        (person, "change", "sync plan", f"plan{run['id'] % 100}"),
        ("pipeline", "change", "credential", "registry.east.test"),
    ]:
        named = {"subject": subject, "subject_key": subject.lower(), "details": details}
        yield common | named | {"actor": actor, "action": action, "kind": kind}


def _link_entries():
    changes = list(AuditEntry.objects.filter(action="change").values_list("pk", "subject"))
    ids = {each.key: each.pk for each in Subject.known_as({(name, name) for _, name in changes})}
    links = ({"auditentry_id": pk, "subject_id": ids[name]} for pk, name in changes)
    _insert(AuditEntry.about.through, links)


def _sign_ins(run):
    for n in (run["id"], run["id"] * 7):
        yield {
            "at": run["created_at"],
            "username": f"person{n % 40}",
            "outcome": "succeeded" if n % 13 else "failed",
            "address": f"192.0.2.{n % 200}",
            "user_agent": "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0",
        }


def _insert(model, rows):
    """Rows are dicts of database values by column; other columns get their defaults."""
    fields = [f for f in model._meta.local_concrete_fields if f.column != "id" or model is TaskRun]
    defaults = {field.column: _default(field) for field in fields}
    pick = itemgetter(*defaults)
    values = (pick(defaults | row) for row in rows)
    table = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, defaults))})"
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        marks = ", ".join("?" * len(fields))
        connection.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
        return
    with connection.connection.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
        for row in values:
            copy.write_row(row)


def _default(field):
    value = field.get_default()
    return (
        json.dumps(value)
        if isinstance(value, dict | list)
        else field.get_db_prep_save(value, connection)
    )


@contextmanager
def _without_indexes():
    """Building an index at the end is much quicker than keeping it up."""
    indexes = [(model, index) for model in TABLES for index in model._meta.indexes]
    with connection.schema_editor() as editor:
        for model, index in indexes:
            editor.remove_index(model, index)
    yield
    with connection.schema_editor() as editor:
        for model, index in indexes:
            editor.add_index(model, index)
