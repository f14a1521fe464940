"""The page that every list of history is."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.history.filters import ListFilter
from portal.history.paging import Cursor


def render_list(
    request: HttpRequest, template: str, kind: type[ListFilter[Any]], title: str
) -> HttpResponse:
    form, cursor = kind(request.GET), Cursor.of(request)
    found = form.page(cursor) if form.is_valid() else []
    context = {"title": title, "form": form, **cursor.context(found)}
    return render(request, template, context)
