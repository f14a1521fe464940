"""The number of connections follows what a simulated link gives for them."""

from types import SimpleNamespace

import pytest

from tool.http.range_limit import RangeLimit, RangeMemory

MB = 1_000_000


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("tool.http.range_limit.time", clock)
    return clock


@pytest.fixture
def host(clock):
    host = RangeLimit(RangeMemory())
    host.try_ranges(4 * MB, connections=64)
    host.join()
    return host


def read(host, clock, link, seconds):
    """Reads over connections of 4 MB/s for so long, or until ranges are given up."""
    end = clock.now + seconds
    while host.limit and clock.now < end:
        clock.now += 2 * MB / min(link, host.limit * 4 * MB)
        host.received += 2 * MB
        host.arrived(0.5)


@pytest.mark.parametrize(("link", "limit"), [(4.5 * MB, 0), (30 * MB, 12), (100 * MB, 20)])
def test_more_connections_are_kept_only_if_they_are_faster(host, clock, link, limit):
    read(host, clock, link, seconds=12)
    assert host.limit == limit


def test_a_failed_trial_is_repeated_ever_more_rarely(host, clock):
    rests = []
    for _ in range(3):
        read(host, clock, 4 * MB, seconds=1000)
        failed_at = clock.now
        while not host.limit:
            clock.now += 1
            host.try_ranges(4 * MB, connections=64)
        rests.append(round(clock.now - failed_at))
    assert rests == [10, 20, 40]


def test_a_pause_between_blobs_is_not_taken_for_a_slow_link(host, clock):
    for _ in range(20):
        read(host, clock, 100 * MB, seconds=0.2)
        host.leave()
        clock.now += 60
        host.join()
    assert host.limit == 20


def test_each_429_takes_a_connection_away_for_good(host, clock):
    host.throttled(), host.throttled()
    read(host, clock, 100 * MB, seconds=100)
    assert host.limit == 10
