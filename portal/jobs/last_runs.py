"""A column for an admin's list: how each record's latest run went."""

from typing import Any

from django.db.models import QuerySet, Subquery
from django.urls import reverse
from django.utils.html import format_html

from portal.templatetags.portal import badge


def with_last_run(records: QuerySet[Any], its_runs: QuerySet[Any]) -> QuerySet[Any]:
    last = its_runs.order_by("-pk")[:1]
    annotated: QuerySet[Any] = records.annotate(
        last_id=Subquery(last.values("pk")), last_status=Subquery(last.values("status"))
    )
    return annotated


def last_run_link(record: Any) -> str | None:
    if not record.last_id:
        return None
    url = reverse("run", args=[record.last_id])
    return format_html('<a href="{}">{}</a>', url, badge(record.last_status))
