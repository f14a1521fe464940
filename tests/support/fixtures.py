"""A pytest plugin that starts registries and relays, and stops them after the test."""

from contextlib import ExitStack

import pytest

from tests.support.cosign import Cosign
from tests.support.crane import CraneRegistry
from tests.support.gitea import Gitea
from tests.support.registry import DockerRegistry
from tests.support.relay import Relay


@pytest.fixture
def start_registry(tmp_path_factory):
    """`start_registry(tls=True, auth="token")` gives a running DockerRegistry."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            DockerRegistry(tmp_path_factory.mktemp("registry"), **options)
        )


@pytest.fixture
def start_relay():
    """`start_registry(relay=start_relay(bandwidth=1e6))` puts a registry behind a slow link."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Relay(**options))


@pytest.fixture(scope="session")
def gitea():
    with Gitea() as server:
        yield server


@pytest.fixture(scope="session")
def crane(tmp_path_factory):
    with CraneRegistry(tmp_path_factory.mktemp("crane")) as server:
        yield server


@pytest.fixture(scope="session")
def cosign(tmp_path_factory):
    return Cosign(tmp_path_factory.mktemp("cosign"))
