"""Real registries and imitations, started once. Each test has a namespace of its own in them."""

import itertools
from contextlib import ExitStack

import pytest

from tests.support.registry import DockerRegistry
from tests.support.vendors import VENDORS, imitate

NAMESPACES = itertools.count()


@pytest.fixture(scope="session")
def distribution(tmp_path_factory):
    with DockerRegistry(tmp_path_factory.mktemp("distribution"), tls=True, auth="token") as server:
        yield server


@pytest.fixture(scope="session")
def backend(tmp_path_factory):
    """What the imitations store in."""
    with DockerRegistry(tmp_path_factory.mktemp("backend")) as server:
        yield server


@pytest.fixture(scope="session")
def other(tmp_path_factory):
    """The other end of each copy."""
    with DockerRegistry(tmp_path_factory.mktemp("other"), auth="basic") as server:
        yield server


@pytest.fixture
def vendor(backend):
    """`vendor("harbor", *more_habits)` gives a running imitation."""
    with ExitStack() as stack:
        yield lambda name, *habits: stack.enter_context(imitate(name, backend, *habits))


@pytest.fixture(params=["distribution", "gitea", "crane", *VENDORS])
def product(request):
    return request.param


@pytest.fixture
def registry(request, product):
    if product in VENDORS:
        return request.getfixturevalue("vendor")(product)
    return request.getfixturevalue(product)


@pytest.fixture
def ns():
    """Gitea needs the first part to be a user."""
    return f"ops/team{next(NAMESPACES)}"
