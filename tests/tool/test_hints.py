"""The cache is bounded, shared, and never needed."""

from contextlib import closing

from tool.cache import Hints


def test_the_stalest_hints_go(tmp_path, monkeypatch):
    monkeypatch.setattr("tool.cache.MOST_HINTS", 3)
    with closing(Hints(str(tmp_path))) as hints:
        for key in "abcad":
            hints.set(key, "here")
            hints.save()
        assert [key for key in "abcd" if hints.get(key)] == ["a", "c", "d"]


def test_runs_at_the_same_time_add_to_each_other(tmp_path):
    with closing(Hints(str(tmp_path))) as one, closing(Hints(str(tmp_path))) as other:
        one.set("a", "1"), other.set("b", "2")
        one.save(), other.save()
        assert (other.get("a"), one.get("b")) == ("1", "2")


def test_it_may_be_deleted_under_a_run_or_be_unwritable(tmp_path):
    with closing(Hints(str(tmp_path))) as hints:
        hints.get("a")
        (tmp_path / "hints.sqlite3").unlink()
        hints.set("a", "1")
    (tmp_path / "file").touch()
    with closing(Hints(str(tmp_path / "file"))) as hints:
        assert hints.get("a") is None
        hints.set("a", "1")
