import pytest


@pytest.fixture
def gate(tmp_path):
    """The file for which a held job waits."""
    return tmp_path / "gate"
