"""A backup made as docs/deploy.md says brings back history, secrets and waiting jobs."""

import shutil

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection

from portal.accounts.tokens import ApiToken
from tests.site.server import Server, sharing_the_test_database, transship
from tests.site.setup import make_user, start_release, sync_release
from tests.support.waiting import wait_for


def back_up_and_restore(postgres, folder):
    """Returns the environment of the restored site."""
    if not postgres:
        assert transship("backup", folder, **sharing_the_test_database()).returncode == 0
        return {"TRANSSHIP_DATA_DIR": folder}
    postgres.run("pg_dump", "--format=custom", "--file=backup.dump", "test_transship")
    postgres.run("createdb", "restored")
    postgres.run("pg_restore", "--dbname=restored", "backup.dump")
    return {
        "DATABASE_URL": f"postgres://postgres@127.0.0.1:{postgres.port}/restored",
        "TRANSSHIP_ENCRYPTION_KEY": settings.ENCRYPTION_KEY,
        "TRANSSHIP_DATA_DIR": folder,
    }


def test_a_wrong_data_directory_is_not_backed_up_as_an_empty_site(tmp_path):
    result = transship("backup", tmp_path / "backup", TRANSSHIP_DATA_DIR=tmp_path / "typo")
    assert result.returncode == 1
    assert f"{tmp_path}/typo" in result.stderr
    assert not (tmp_path / "backup").exists()


def test_a_restored_site_goes_on_where_it_was(transactional_db, postgres, east, west, tmp_path):
    past, waiting = sync_release(), start_release(dst_version="restored")
    token = ApiToken.issue(make_user("Viewer"))
    restored = back_up_and_restore(postgres, tmp_path / "backup")
    with Server(tmp_path / "log", ["serve"], restored) as server:
        assert len(server.api(token, f"runs/{past.pk}/images")[1]["results"]) == 3
        wait_for(lambda: server.api(token, f"runs/{waiting.pk}")[1]["finished_at"])
    west.assert_whole("shop/restored/api", "v1", east.release["shop/1.4/api"].digest)
    waiting.refresh_from_db()
    assert waiting.status == "waiting"  # so it was the copy that ran it


@pytest.fixture
def layout(transactional_db, settings, tmp_path):
    """The folder of a repository, on SQLite. Its one blob is named by its index."""
    settings.DATA_DIR = tmp_path / "data"
    folder = settings.DATA_DIR / "layouts/east/redis.lock"
    (folder / "blobs/sha256").mkdir(parents=True)
    (folder / "blobs/sha256/old").write_text("layer")
    (folder / "index.json").write_text("old")
    return folder


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


if connection.vendor == "sqlite":

    def test_every_repository_is_kept_with_its_hard_links_and_without_drafts(layout, tmp_path):
        other = layout.with_name("db.sqlite3") / "blobs"
        other.mkdir(parents=True)
        (other / "old").hardlink_to(layout / "blobs/sha256/old")
        (other / ".draft-0123").write_text("half")
        (tmp_path / "data/migrate.lock").touch()

        call_command("backup", tmp_path / "backup")

        first, second = (
            "layouts/east/redis.lock/blobs/sha256/old",
            "layouts/east/db.sqlite3/blobs/old",
        )
        index = "layouts/east/redis.lock/index.json"
        assert files(tmp_path / "backup") == {"transship.sqlite3", index, first, second}
        assert (tmp_path / "backup" / first).samefile(tmp_path / "backup" / second)
        assert not (tmp_path / "backup" / first).samefile(layout / "blobs/sha256/old")

    def test_a_tag_that_keeps_moving_is_whole_in_the_copy(layout, tmp_path, monkeypatch):
        copy = shutil.copyfileobj

        def copy_and_sync(original, target):
            copy(original, target)
            name = f"new-{len(files(layout))}"
            (layout / "blobs/sha256" / name).write_text("layer")
            (layout / "index.json").write_text(name)

        (tmp_path / "data/secret.key").touch()
        monkeypatch.setattr(shutil, "copyfileobj", copy_and_sync)
        call_command("backup", tmp_path / "backup")
        copied = tmp_path / "backup/layouts/east/redis.lock"
        assert (copied / "blobs/sha256" / (copied / "index.json").read_text()).exists()

    def test_a_backup_that_fails_leaves_no_folder(layout, tmp_path, monkeypatch):
        def refuse(original, target):
            raise OSError("No space left on device")

        monkeypatch.setattr(shutil, "copyfileobj", refuse)
        with pytest.raises(CommandError, match="No space left"):
            call_command("backup", tmp_path / "backup")
        assert not (tmp_path / "backup").exists()
