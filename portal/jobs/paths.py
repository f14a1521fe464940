"""Which runs write the same paths."""

from collections.abc import Iterable, Iterator
from itertools import accumulate


class PathSet:
    """A set of paths, each of which stands for all that is below it too."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._above: set[str] = set()

    def add(self, paths: Iterable[str]) -> None:
        for path in set(paths) - self._paths:
            self._paths.add(path)
            self._above.update(_with_parents(path))

    def overlap(self, paths: Iterable[str]) -> bool:
        return any(
            path in self._above or not self._paths.isdisjoint(_with_parents(path)) for path in paths
        )


def _with_parents(path: str) -> Iterator[str]:
    return accumulate(path.split("/"), "{}/{}".format)
