from tests.site.server import transship
from tool import __version__


def test_the_version_is_ours_and_needs_no_data_directory(tmp_path):
    said = transship("--version", TRANSSHIP_DATA_DIR=tmp_path / "data").stdout
    assert (said, list(tmp_path.iterdir())) == (f"transship {__version__}\n", [])


def test_help_lists_the_commands_for_users():
    listed = {line.split()[0] for line in transship("help").stdout.splitlines() if line}
    assert {"serve", "apply", "changepassword"} <= listed
    assert not {"flush", "shell", "qcluster"} & listed
