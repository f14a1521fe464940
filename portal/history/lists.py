"""The page that every list of history is."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.history.filters import ListFilter
from portal.history.paging import Cursor


def render_list(
    request: HttpRequest,
    template: str,
    kind: type[ListFilter[Any]],
    title: str,
    more: Callable[[list[Any]], dict[str, Any]] = lambda rows: {},
) -> HttpResponse:
    """`more` gives what else the template needs for a page's rows."""
    form, cursor = kind(request.GET), Cursor.of(request)
    found = form.page(cursor) if form.is_valid() else []
    context = {"title": title, "form": form, **cursor.context(found), **more(found)}
    return render(request, template, context)
