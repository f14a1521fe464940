"""The bench counts what a contender did, and only if it did the job."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from tests.benchmarks.engine.bench import measure
from tests.benchmarks.engine.contenders import Skopeo
from tests.benchmarks.engine.workloads import MB, NEAR, Workload, one_image

SMALL = Workload("small", "", partial(one_image, sizes=[1 * MB]), (Skopeo(),))


def test_the_figures_are_those_of_the_contender_alone(tmp_path):
    ballast = b"x" * (200 * MB)
    result = measure(SMALL, Skopeo(), tmp_path)
    assert 1 * MB < result.link_bytes < 1.2 * MB
    assert 5 * MB < result.peak_memory < len(ballast)


def test_a_contender_that_copies_nothing_gets_no_time(tmp_path):
    idler = SimpleNamespace(command=lambda *arguments: ["true"])
    with pytest.raises(AssertionError, match="manifests/v1 gave 404"):
        measure(replace(SMALL, destinations=(NEAR,)), idler, tmp_path)
