"""From what an export was asked for to the rows that match."""

from typing import Any, cast

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from exports.logs import LOG_TYPES
from exports.models import Export
from portal.history.admin import HistoryAdmin
from portal.history.filters import ListFilter


def matching_rows(export: Export) -> QuerySet[Any]:
    """Dates are read in the active time zone."""
    rows = _rows(LOG_TYPES[export.log_type].filter(export.request["filters"]))
    if listing := export.request.get("admin_list"):
        return rows.filter(pk__in=_rows(_admin_filter(export, **listing)).values("pk"))
    return rows


def _rows(form: ListFilter[Any]) -> QuerySet[Any]:
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    return form.rows()


def _admin_filter(export: Export, model: str, query: str) -> ListFilter[Any]:
    """What a list of the admin shows the owner for this query string."""
    if not (owner := User.objects.filter(pk=export.actor_id or 0).first()):
        raise ValidationError("Its owner no longer exists.")
    request: Any = HttpRequest()
    request.GET, request.user = QueryDict(query), owner
    return cast(HistoryAdmin, admin.site.get_model_admin(apps.get_model(model))).filter_for(request)
