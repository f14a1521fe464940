"""Pages of an API list, found in the same way as those of the list's own page."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest
from ninja.pagination import CursorPagination

from portal.history.paging import Cursor


class FilterPages(CursorPagination):
    """For a view that returns a valid ListFilter."""

    def paginate_queryset(
        self, queryset: Any, pagination: Any, request: HttpRequest, **params: Any
    ) -> Any:
        size = min(max(pagination.page_size or self.page_size, 1), self.max_page_size)
        if not (
            given := re.fullmatch(r"(?:(before|after)-([0-9]{1,17}))?", pagination.cursor or "")
        ):
            raise ValidationError({"cursor": "Take this from `next` or `previous`."})
        cursor = Cursor(int(given[2] or 0), backwards=given[1] == "after", limit=size + 1)
        page = cursor.context(queryset.page(cursor))

        def link(side: str, row: int) -> str | None:
            query = request.GET.copy()
            query["cursor"] = f"{side}-{row}"
            return request.build_absolute_uri(f"?{query.urlencode()}") if row else None

        return {
            "results": page["rows"],
            "previous": link("after", page["newer"]),
            "next": link("before", page["older"]),
        }
