import pytest
from django.core.exceptions import ValidationError

from portal.jobs.models import Batch, TaskRun
from syncs.runs.submit import submit
from tests.site.setup import COMMAND, add_plan, add_region, start_plan


@pytest.mark.parametrize(
    ("regions", "repositories", "cause"),
    [(101, 0, "up to 100 destinations"), (11, 2000, "22,000 pairs")],
)
def test_a_sync_past_a_limit_is_refused(db, regions, repositories, cause):
    source, *to = (add_region(f"r{n}").region.name for n in range(regions + 1))
    names = " ".join(f"app{n}" for n in range(repositories))
    plan = add_plan(source=source, to=to, repositories=names)
    with pytest.raises(ValidationError, match=cause):
        start_plan(plan)
    assert not TaskRun.objects.exists()


def test_a_batch_past_a_limit_is_refused(regions):
    request = add_plan(repositories=" ".join(f"app{n}" for n in range(2000))).request()
    with pytest.raises(ValidationError, match="202,000 pairs"):
        submit([request] * 101, COMMAND, Batch())
    assert not TaskRun.objects.exists()
