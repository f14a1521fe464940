"""The encryption key: a wrong one is noticed at start, and the right one can be changed."""

import pytest
from django.core.exceptions import ValidationError

from portal.encryption import WrongKey, encrypt
from portal.server.keys import new_key
from syncs.models import Credential, Registry
from tests.site.server import sharing_the_test_database, transship
from tests.site.setup import add_region

READ = "from syncs.models import Credential as C; print(C.objects.get().reveal()['password'])"


def with_key(key, *arguments):
    return transship(*arguments, TRANSSHIP_ENCRYPTION_KEY=key, **sharing_the_test_database())


@pytest.fixture
def stored(transactional_db):
    return add_region("east", password="s3cret").credential


@pytest.mark.parametrize("command", [["workers"], ["web", "--bind", "127.0.0.1:0"]])
def test_a_host_with_the_wrong_key_says_so_at_start(stored, command):
    result = with_key(new_key(), *command)
    assert result.returncode == 1
    assert "encryption key is not the one" in result.stderr


def test_a_key_from_the_environment_is_rotated(stored, settings):
    old, new = settings.ENCRYPTION_KEY, new_key()
    assert "NEW,OLD" in with_key(new, "rotate_key").stderr
    assert with_key(f"{new},{old}", "rotate_key").returncode == 0
    with pytest.raises(WrongKey):
        encrypt("on a host that kept the old key")
    settings.ENCRYPTION_KEY = new
    assert Credential.objects.get().reveal()["password"] == "s3cret"


def test_a_lost_key_is_replaced_by_forgetting_the_secrets(stored, settings):
    settings.ENCRYPTION_KEY = new_key()
    result = with_key(settings.ENCRYPTION_KEY, "rotate_key", "--forget-unreadable")
    assert "to be entered again: 1" in result.stdout
    with pytest.raises(ValidationError, match="has no password"):
        Registry.objects.get().tool_settings()
    assert encrypt("works again")


def test_a_generated_key_is_rotated(tmp_path):
    (tmp_path / "setup.yaml").write_text(
        "credentials: [{name: a, host: a.test, username: ops, password: s3cret}]"
    )
    here = {"TRANSSHIP_DATA_DIR": tmp_path}
    transship("apply", tmp_path / "setup.yaml", **here)
    key = tmp_path / "encryption.key"
    old = key.read_text()
    assert transship("rotate_key", **here).returncode == 0
    assert old.strip() not in key.read_text()
    assert key.stat().st_mode & 0o777 == 0o600
    assert transship("shell", "-v0", "-c", READ, **here).stdout == "s3cret\n"
