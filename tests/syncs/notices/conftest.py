from contextlib import ExitStack

import pytest

from tests.syncs.notices.receiving import Receiver


@pytest.fixture
def start_receiver():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Receiver(**options))


@pytest.fixture
def receiver(db, start_receiver):
    return start_receiver()
