"""History to export, and exports made by real child processes."""

import os
from datetime import timedelta
from unittest import mock

from django.core.files.storage import default_storage

from exports.forms import ExportForm
from exports.starting import start_export
from portal.audit.models import AuditEntry, SignIn
from portal.jobs.callers import Caller
from portal.jobs.models import OutputLine, Trigger
from tests.site.server import sharing_the_test_database
from tests.site.setup import work
from tests.syncs.history import records
from tests.syncs.history.records import NOON


def start(user, log_type="runs", format="csv", **fields):
    form = ExportForm(user, {"log_type": log_type, "format": format, **fields})
    return start_export(form, Caller(user, Trigger.API))


def child_environment(**variables):
    """Lets the children of this process find the test's database, which must have committed."""
    own = {"DJANGO_SETTINGS_MODULE": "portal.settings"}
    return mock.patch.dict(os.environ, sharing_the_test_database() | own | variables)


def work_exports(**variables):
    with child_environment(**variables):
        work("export")


def made(user, log_type="runs", format="csv", **fields):
    started = start(user, log_type, format, **fields)
    work_exports()
    started.refresh_from_db()
    assert started.status == "succeeded", started.message
    return started


def content_of(finished):
    with default_storage.open(finished.stored_names[-1]) as file:
        return file.read()


def export(user, log_type="runs", format="csv", **fields):
    """The bytes of an export."""
    return content_of(made(user, log_type, format, **fields))


def add_run(at=NOON, **fields):
    """One that took 90.5 s, with something in most of its columns."""
    defaults = {
        "title": "商店/1.4 from east to west",
        "message": "1 copied, 0 unchanged, 0 failed.",
        "actor": "alice",
        "trigger": "api",
        "source_region": "east",
        "destination_regions": "west",
        "started_at": at + timedelta(seconds=1),
        "finished_at": at + timedelta(seconds=91.5),
        "copied": 1,
        "bytes_sent": 5_000_000_000,
    }
    return records.add_run(created_at=at, **defaults | fields)


def add_lines(run, texts, at=NOON):
    first = run.lines.count() + 1
    return OutputLine.objects.bulk_create(
        OutputLine(run=run, number=number, at=at, level="info", text=text)
        for number, text in enumerate(texts, first)
    )


def add_history():
    """One row of each log, all at NOON."""
    run = add_run()
    records.add_image(run, bytes_sent=1234)
    add_lines(run, ["复制 api"])
    details = {"name": {"from": "东", "to": "east"}}
    AuditEntry.objects.create(
        at=NOON, actor="alice", action="change", kind="region", subject="east", details=details
    )
    SignIn.objects.create(at=NOON, username="alice", outcome="failed", address="127.0.0.1")
    return run
