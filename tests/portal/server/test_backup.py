"""A backup made as docs/deploy.md says brings back history, secrets and waiting jobs."""

from django.conf import settings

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
