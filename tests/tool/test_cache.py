"""The cache is bounded, shared, and never needed."""

from contextlib import closing

from tool.cache import Cache


def test_the_oldest_entries_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr("tool.cache.MAX_ROWS", 3)
    with closing(Cache(str(tmp_path))) as cache:
        for key in "abcad":
            cache.set(key, "here")
            cache.save()
        assert [key for key in "abcd" if cache.get(key)] == ["a", "c", "d"]


def test_runs_at_the_same_time_add_to_each_other(tmp_path):
    with closing(Cache(str(tmp_path))) as one, closing(Cache(str(tmp_path))) as other:
        one.set("a", "1"), other.set("b", "2")
        one.save(), other.save()
        assert (other.get("a"), one.get("b")) == ("1", "2")


def test_it_may_be_deleted_under_a_run_or_be_unwritable(tmp_path):
    with closing(Cache(str(tmp_path))) as cache:
        cache.get("a")
        (tmp_path / "hints.sqlite3").unlink()
        cache.set("a", "1")
    (tmp_path / "file").touch()
    with closing(Cache(str(tmp_path / "file"))) as cache:
        assert cache.get("a") is None
        cache.set("a", "1")
