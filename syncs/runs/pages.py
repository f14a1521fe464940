"""A run's image table: failures first, a page at a time."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest

ROWS_A_PAGE = 100
ORDER = ["failed", "pending", "changed", "new", "copied"]


def image_table(rows: QuerySet[Any], request: HttpRequest) -> dict[str, Any]:
    rank = Case(*(When(outcome=name, then=n) for n, name in enumerate(ORDER)), default=len(ORDER))
    pages = Paginator(rows.order_by(rank, "destination"), ROWS_A_PAGE)
    return {"images": pages.get_page(request.GET.get("page"))}
