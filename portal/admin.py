"""The admin site's own settings, and a base for the admins of history."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from portal.accounts import admin as accounts  # noqa: F401 (it registers itself)

admin.site.site_header = admin.site.site_title = "Transship"
admin.site.index_title = "Administration"
admin.site.enable_nav_sidebar = False


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Counts only so far, so that a list takes no longer as history grows."""

    CAP = 10_000
    object_list: QuerySet[Any]

    @cached_property
    def count(self) -> int:
        return self.object_list.values("pk")[: self.CAP].count()


class HistoryAdmin(admin.ModelAdmin[Any]):
    """Nobody edits or deletes history, superusers included."""

    paginator = CappedPaginator
    list_per_page = 50
    ordering = ["-pk"]
    sortable_by = ()
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
