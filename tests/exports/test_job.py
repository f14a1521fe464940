"""An export as a job: what is left in the storage, however it ends."""

import hashlib
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from exports.expiry import remove_expired
from exports.formats import FORMATS
from exports.job import ExportJob
from exports.models import Export
from portal.jobs import queue
from tests.exports.making import (
    add_history,
    add_lines,
    add_run,
    content_of,
    made,
    start,
    work_exports,
)
from tests.exports.readers import read_xlsx
from tests.exports.storages import with_fault
from tests.site.setup import finished, make_user
from tests.support.waiting import free_port, wait_for

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def viewer():
    add_history()
    return make_user("Viewer")


def test_the_record_describes_the_file(viewer, stored):
    export = made(viewer, "images", "xlsx")
    content = content_of(export)
    assert (export.rows, export.size) == (len(read_xlsx(content)), len(content))
    assert export.sha256 == hashlib.sha256(content).hexdigest()
    assert export.message.startswith("1 row, ")
    assert (export.progress["done"], export.progress["total"]) == (1, 1)
    assert round((export.expires_at - export.finished_at) / timedelta(days=1)) == 7
    assert (settings.MEDIA_ROOT / stored()[0]).stat().st_mode & 0o777 == 0o600


def test_a_killed_attempt_is_repeated_and_leaves_nothing(viewer, stored, tmp_path):
    export = start(viewer, "images", "xlsx")
    work_exports(**with_fault("killed"), TMPDIR=str(tmp_path))
    export.refresh_from_db()
    assert (export.status, export.attempts) == ("succeeded", 2)
    assert len(read_xlsx(content_of(export))) == 1
    assert stored() == export.stored_names[-1:]
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_named_and_leaves_nothing(viewer, stored):
    export = start(viewer)
    work_exports(**with_fault("full"))
    export.refresh_from_db()
    assert export.message == "The file could not be written: No space left on device."
    assert (export.status, export.is_ready, stored()) == ("failed", False, [])


@pytest.mark.parametrize("format", FORMATS)
def test_running_out_of_room_while_writing_is_named(viewer, stored, monkeypatch, format):
    add_lines(add_run(), ["x" * 10_000] * 500)
    limited = ["sh", "-c", 'ulimit -f 2000; exec "$@"', "sh", *ExportJob.command]
    monkeypatch.setattr(ExportJob, "command", limited)
    export = start(viewer, "output", format)
    work_exports()
    export.refresh_from_db()
    assert (export.message, stored()) == ("The file could not be written: File too large.", [])


def test_losing_the_database_is_tried_again(viewer):
    export = start(viewer)
    work_exports(DATABASE_URL=f"postgres://nobody@127.0.0.1:{free_port()}/none")
    export.refresh_from_db()
    assert (export.status, export.attempts) == ("failed", queue.MAX_CRASHES)
    assert "the database failed it" in export.message


def test_a_half_stored_file_is_not_offered_and_goes_on_cancel(signed_in, start_server, stored):
    client = signed_in("Viewer")
    export = start(client.user)
    start_server("serve", **with_fault("stuck"))
    wait_for(stored)
    assert client.get(f"/exports/{export.pk}/download/").status_code == 409
    assert "/download/" not in client.get("/exports/").text
    client.post(f"/exports/{export.pk}/cancel/")
    assert finished(export).status == "cancelled"
    wait_for(lambda: not stored())


def test_an_expired_file_goes_and_its_record_stays(signed_in, stored):
    client = signed_in("Viewer")
    old, new = made(client.user), made(client.user)
    Export.objects.filter(pk=old.pk).update(expires_at=timezone.now())
    assert client.get(f"/exports/{old.pk}/download/").status_code == 410
    with transaction.atomic():
        remove_expired()
    assert stored() == new.stored_names
    page = client.get("/exports/").text
    assert "Expired" in page
    assert old.sha256 in page


def test_a_file_that_cannot_be_removed_is_tried_again(viewer, stored, monkeypatch):
    made(viewer)
    Export.objects.update(expires_at=timezone.now())
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", lambda name: 1 / 0)
        remove_expired()
    assert stored()
    remove_expired()
    assert not stored()
