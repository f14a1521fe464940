"""Two real registries for all of the tool's tests. Each test has a namespace of its own there."""

import itertools
from contextlib import ExitStack

import pytest

from tests.support.registry import DockerRegistry
from tests.tool.faulty import FaultyRegistry

NAMESPACES = itertools.count()


@pytest.fixture(scope="session")
def shared_registries(tmp_path_factory):
    with (
        DockerRegistry(tmp_path_factory.mktemp("east"), auth="basic") as east,
        DockerRegistry(tmp_path_factory.mktemp("west"), tls=True, auth="token") as west,
    ):
        yield east, west


@pytest.fixture
def east(shared_registries):
    """Plain HTTP and a password."""
    shared_registries[0].forget_requests()
    return shared_registries[0]


@pytest.fixture
def west(shared_registries):
    """TLS and tokens."""
    shared_registries[1].forget_requests()
    return shared_registries[1]


@pytest.fixture
def faulty():
    """Starts a FaultyRegistry."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(FaultyRegistry(**options))


@pytest.fixture
def source(faulty):
    return faulty()


@pytest.fixture
def target(faulty):
    return faulty()


@pytest.fixture
def ns():
    return f"team{next(NAMESPACES)}"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("tool.http.retry.FIRST_PAUSE", 0.005)
    monkeypatch.setattr("tool.http.limits.FIRST_PAUSE", 0.005)
