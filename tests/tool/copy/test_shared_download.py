"""Several destinations share one read, and none holds up or fails another."""

import pytest

from tests.support.images import image, layer
from tests.support.waiting import wait_for
from tests.tool.faulty import error
from tests.tool.running import mirror

BIG = layer("fan out", 20_000_000)
APP = image("app", [BIG, layer("small")])


@pytest.fixture
def targets(source, faulty):
    source.push("app", "v1", APP)
    return [faulty() for _ in range(3)]


def test_three_destinations_are_fed_from_one_read(source, targets, monkeypatch):
    monkeypatch.setattr("tool.copy.shared_download.MAX_WAIT_SECONDS", 60)
    monkeypatch.setattr("tool.copy.image_copier.PREFETCH_WAIT_SECONDS", 60)
    assert mirror(source, *targets).counts == (3, 0, 0, 0)
    assert len(source.requests("GET", "/blobs/")) == len(APP.blobs)
    assert len(source.requests("GET", "/manifests/v1") + source.requests("GET", APP.digest)) <= 2
    for target in targets:
        target.assert_whole("app", "v1", APP.digest)


@pytest.mark.parametrize("step", ["POST", f"PUT .*digest={BIG.digest}", "tags/list"])
def test_one_that_lags_reads_again_for_itself(source, targets, monkeypatch, step):
    monkeypatch.setattr("tool.copy.shared_download.MAX_WAIT_SECONDS", 0.1)
    monkeypatch.setattr("tool.copy.image_copier.PREFETCH_WAIT_SECONDS", 0.1)
    fast, slow, _ = targets
    slow.fault(step, lambda call: wait_for(lambda: fast.tagged["app"]) and None)
    assert mirror(source, fast, slow).counts == (2, 0, 0, 0)
    assert len(source.requests("GET", BIG.digest)) == 2
    slow.assert_whole("app", "v1", APP.digest)


@pytest.mark.parametrize("step", ["PUT .*/manifests/", f"PUT .*digest={BIG.digest}"])
def test_one_that_refuses_is_quoted_and_the_others_complete(source, targets, step):
    targets[1].fault(step, error(400, "MANIFEST_INVALID", "unknown manifest class"))
    run = mirror(source, *targets)
    assert run.counts == (2, 0, 1, 0)
    assert "MANIFEST_INVALID: unknown manifest class" in run.error
    for target in targets[::2]:
        target.assert_whole("app", "v1", APP.digest)


def test_one_that_is_cut_off_does_not_break_the_shared_read(source, targets):
    cut = f"PUT .*digest={BIG.digest}"
    targets[0].fault(cut, lambda call: call.body(share=0.3) and call.cut(), times=1)
    assert mirror(source, *targets).counts == (3, 0, 0, 0)
    for target in targets:
        target.assert_whole("app", "v1", APP.digest)
