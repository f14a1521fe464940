"""A base for the admin's lists of history."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from portal.history.filters import ListFilter
from portal.history.paging import Cursor


def links_for(
    field: str, options: Callable[[HttpRequest], Iterable[tuple[str, str]]], title: str = ""
) -> type[admin.SimpleListFilter]:
    """A side panel that sets one field of the list's ListFilter, which does the filtering."""

    class Links(admin.SimpleListFilter):
        parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
            return options(request)

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
            return None

    Links.title = title or field
    return Links


def _recent_days(request: HttpRequest) -> list[tuple[str, str]]:
    spans = {0: "Today", 6: "Past 7 days", 29: "Past 30 days", 364: "Past year"}
    return [(str(timezone.localdate() - timedelta(days)), name) for days, name in spans.items()]


SINCE = links_for("start", _recent_days, "date")


class HistoryList(ChangeList):
    """Finds and pages its rows as our own lists do, so that it takes no longer as history grows."""

    model_admin: "HistoryAdmin"

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        known = self.model_admin.filter_class.base_fields
        return {k: v for k, v in super().get_filters_params(params).items() if k in known}

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        for cursor in ("before", "after"):  # another filter starts from the top again
            self.params.pop(cursor, None)
            self.filter_params.pop(cursor, None)
        self.filter_specs, self.has_filters, *_ = self.get_filters(request)
        self.form = self.model_admin.filter_for(request)
        if self.form.is_valid():
            return self.form.rows()
        for errors in self.form.errors.values():
            messages.error(request, " ".join(map(str, errors)))
        return self.root_queryset.none()

    def get_results(self, request: HttpRequest) -> None:
        cursor = Cursor.of(request)
        self.page = cursor.context(self.form.page(cursor) if self.form.is_valid() else [])
        self.result_list = self.page["rows"]
        self.result_count = self.full_result_count = len(self.result_list)
        self.show_full_result_count, self.show_admin_actions = False, True


class HistoryAdmin(admin.ModelAdmin[Any]):
    """Nobody edits or deletes history, superusers included."""

    filter_class: type[ListFilter[Any]]
    change_list_template = "history/admin_list.html"
    search_fields = ["pk"]  # only to have the box: the filter's `q` does the searching
    sortable_by = ()
    show_facets = admin.ShowFacets.NEVER

    def filter_for(self, request: HttpRequest) -> ListFilter[Any]:
        return self.filter_class(request.GET)

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return HistoryList

    def action_checkbox(self, obj: Model) -> SafeString:
        """Django's own renders two templates for each row, which is a third of the page's time."""
        html = '<input type="checkbox" name="{}" value="{}" class="action-select" aria-label="{}">'
        return format_html(html, ACTION_CHECKBOX_NAME, obj.pk, f"Select {obj}")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
