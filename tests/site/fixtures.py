"""A pytest plugin with the portal's fixtures."""

from contextlib import ExitStack
from itertools import count

import pytest
from django.db import connection
from django.test import Client

from portal.accounts.tokens import ApiToken
from tests.site.postgres import Postgres
from tests.site.server import Server, sharing_the_test_database
from tests.site.setup import add_region, make_user
from tests.support import images


@pytest.fixture(scope="session")
def postgres():
    """The server behind the test database with TEST_DATABASE=postgresql; otherwise None."""
    if connection.vendor == "sqlite":
        yield None
        return
    with Postgres() as server:
        connection.settings_dict["PORT"] = server.port
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres):
    """Each xdist worker has a data directory or a server of its own, so names need no suffix."""


@pytest.fixture
def signed_in(db):
    """`signed_in("Operator")` gives a test client, whose `user` has that role."""

    def sign_in(role, name=None):
        client = Client()
        client.user = make_user(role, name)
        client.force_login(client.user)
        return client

    return sign_in


@pytest.fixture
def api(db):
    """`api("Operator")` gives `call(path)` to GET and `call(path, body)` to POST."""

    def with_token(role, name=None):
        user = make_user(role, name)
        client = Client(headers={"Authorization": f"Bearer {ApiToken.issue(user)}"})

        def call(path, body=None):
            if body is None:
                return client.get(f"/api/v1/{path}")
            return client.post(f"/api/v1/{path}", body, content_type="application/json")

        call.user, call.client = user, client
        return call

    return with_token


@pytest.fixture
def regions(db):
    """Regions east and west, for tests that run nothing."""
    return add_region("east"), add_region("west")


@pytest.fixture
def east(db, start_registry):
    """Region east on a real registry. Its `release` holds shop/1.4's images by repository."""
    server = start_registry(tls=True, auth="token")
    add_region("east", server)
    base = images.layer("base")
    server.release = {
        f"shop/1.4/{name}": images.image(name, [base, images.layer(name)])
        for name in ("api", "cart", "web")
    }
    for repository, image in server.release.items():
        server.push(repository, "v1", image)
    return server


@pytest.fixture
def west(db, start_registry):
    """Region west on an empty real registry."""
    server = start_registry(auth="basic")
    add_region("west", server)
    return server


@pytest.fixture
def prod(db, start_registry):
    """A third region, on an empty real registry."""
    server = start_registry()
    add_region("prod", server)
    return server


@pytest.fixture
def start_server(transactional_db, tmp_path):
    """`start_server("serve", NAME=value)` runs that command on the test's database."""
    numbers = count()
    with ExitStack() as stack:

        def start(*arguments, **variables):
            log = tmp_path / f"server-{next(numbers)}.log"
            arguments = [*(arguments or ["serve"]), "--settings=tests.site.settings"]
            server = Server(log, arguments, sharing_the_test_database() | variables)
            stack.callback(lambda: print(log.read_text()))
            stack.callback(server.kill)  # an orderly stop takes a second, and has its own tests
            return server.started()

        yield start
