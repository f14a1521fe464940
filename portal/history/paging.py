"""Pages of history, newest first. A page starts from a row, so nothing is counted or skipped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from django.db.models import Model, Q, QuerySet, Subquery
from django.http import HttpRequest

from portal.ui.pages import whole_number

Row = TypeVar("Row", bound=Model)
ROWS_A_PAGE = 50


@dataclass(frozen=True)
class Cursor:
    row: int = 0  # the id that the page follows; 0 for the first page
    backwards: bool = False  # towards newer rows
    limit: int = ROWS_A_PAGE + 1

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        after = whole_number(request, "after")
        return cls(after or whole_number(request, "before"), backwards=bool(after))

    def by_id(self, rows: QuerySet[Row], key: str = "pk") -> QuerySet[Row]:
        if self.row:
            rows = rows.filter(self._beyond(key, self.row))
        return rows.order_by(*self._order(key))

    def by_time(self, rows: QuerySet[Row, Any], key: str = "at") -> QuerySet[Row, Any]:
        if self.row:
            at = Subquery(rows.model._default_manager.filter(pk=self.row).values("at"))
            later = self._beyond(key, at) | self._beyond("pk", self.row)
            rows = rows.filter(self._beyond(key, at, inclusive=True), later)
        return rows.order_by(*self._order(key, "pk"))

    def _order(self, *keys: str) -> list[str]:
        return [key if self.backwards else f"-{key}" for key in keys]

    def context(self, found: Sequence[Model]) -> dict[str, Any]:
        """What templates/history/list.html needs, from up to `limit` rows."""
        rows, more = list(found[: self.limit - 1]), len(found) >= self.limit
        if self.backwards:
            rows.reverse()
        newer, older = (more, True) if self.backwards else (bool(self.row), more)
        return {
            "rows": rows,
            "newer": newer and rows and rows[0].pk,
            "older": older and rows and rows[-1].pk,
        }

    def _beyond(self, key: str, value: Any, *, inclusive: bool = False) -> Q:
        lookup = ("gt" if self.backwards else "lt") + ("e" if inclusive else "")
        return Q(**{f"{key}__{lookup}": value})
