"""The newest tag is the one built last, and is never guessed."""

import pytest

from tests.support.images import attestation, image, index
from tests.tool.running import rule, sync

EPOCH = "1970-01-01T00:00:00Z"


@pytest.fixture
def newest(east, ns):
    def choose(images, most=1, **options):
        for tag, each in images.items():
            east.push(ns, tag, each)
        chosen = rule(f"{east.host}/{ns}", f"{east.host}/{ns}-copy", newest=most)
        return sync([east], chosen, dry_run=True, **options)

    return choose


def built(day, **options):
    return image(day, created=f"2024-03-{day:02}T10:00:00.123456789Z", **options)


def test_build_time_beats_the_name_and_every_tag_on_the_winner_is_taken(newest):
    run = newest({"9.0": built(1), "1.0": built(2), "latest": built(2)})
    assert run.tags == {"1.0", "latest"}
    assert run.of("left_out")[0]["reason"] == "1 tag older: 9.0"


def test_time_zones_count(newest):
    earlier = image("a", created="2024-03-01T12:00:00+08:00")
    assert newest({"a": earlier, "b": image("b", created="2024-03-01T05:00:00Z")}).tags == {"b"}


def test_an_index_is_as_new_as_its_newest_real_image(newest):
    multi = index([built(1), built(5, platform="linux/arm64"), attestation(built(1))])
    assert newest({"multi": multi, "single": built(3)}).tags == {"multi"}


def test_a_signature_never_competes(newest):
    signature = f"{built(1).digest.replace(':', '-')}.sig"
    assert newest({"v1": built(1), signature: built(9)}).tags == {"v1"}


def test_the_newest_few(newest):
    assert newest({"a": built(3), "b": built(1), "c": built(2)}, most=2).tags == {"a", "c"}


def test_in_a_tie_the_higher_number_wins(newest):
    images = {tag: image(tag, created=EPOCH) for tag in ("v1.9", "v1.10", "v1.2")}
    assert newest(images | {"latest": images["v1.10"]}).tags == {"v1.10", "latest"}


@pytest.mark.parametrize("tags", [("blue", "green"), ("v1", "2"), ("1.01", "1.1")])
def test_any_other_tie_fails_the_repository(newest, tags):
    run = newest({tag: image(tag, created=EPOCH) for tag in tags})
    assert run.counts == (0, 0, 0, 1)
    assert "same build time" in run.error
    assert all(tag in run.error for tag in tags)


def test_a_candidate_without_a_build_time_fails_the_repository(newest):
    run = newest({"dated": built(1), "undated": image("x", created=None)})
    assert "undated" in run.error
    assert "no build time" in run.error


def test_a_candidate_that_cannot_be_read_fails_the_repository(newest, east, ns):
    broken = east.push(ns, "broken", built(2))
    east.delete_blob(ns, broken.blobs[0].digest)
    run = newest({"fine": built(1)})
    assert run.tags == set()
    assert "broken" in run.error
    assert "BLOB_UNKNOWN" in run.error


def test_build_times_are_remembered(newest, east, ns, tmp_path):
    images = {"old": built(1), "new": built(2)}
    newest(images, cache=str(tmp_path))
    east.forget_requests()
    assert newest(images, cache=str(tmp_path)).tags == {"new"}
    assert east.requests("GET", "/blobs/") == east.requests("GET", "manifests/old") == []
