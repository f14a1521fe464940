"""From what an export was asked for to the rows that match."""

from typing import Any, cast

from django.apps import apps
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import QueryDict

from exports.logs import LOG_TYPES
from exports.models import Export, ExportRequest
from portal.history.admin import HistoryAdmin
from portal.history.filters import ListFilter


def matching_rows(export: Export) -> QuerySet[Any]:
    """Dates are read in the active time zone."""
    request = ExportRequest.model_validate(export.request)
    rows = _rows(LOG_TYPES[export.log_type].filter(request.filters))
    if listing := request.admin_list:
        list_admin = cast(HistoryAdmin, admin.site.get_model_admin(apps.get_model(listing.model)))
        listed = _rows(list_admin.filter_class(QueryDict(listing.query)))
        return rows.filter(pk__in=listed.values("pk"))
    return rows


def _rows(form: ListFilter[Any]) -> QuerySet[Any]:
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    return form.rows()
