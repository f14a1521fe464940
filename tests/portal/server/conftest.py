import pytest

from tests.site.postgres import Postgres


@pytest.fixture(scope="module")
def own_postgres():
    """A server that tests may freeze, whichever kind the test database is."""
    with Postgres() as server:
        yield server
