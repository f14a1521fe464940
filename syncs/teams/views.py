from typing import Any

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from portal.accounts.roles import requires
from portal.accounts.tokens import ApiToken
from portal.ui.pages import UserRequest
from syncs.models import Grant
from syncs.teams.evidence import MEMBERS_OF_GRANT, OF_USER

ROWS_A_PAGE = 100
TABLES = ("users", "grants", "tokens")  # each is also the log type of its export


@requires("audit.view_auditentry")
def access_page(request: UserRequest) -> HttpResponse:
    table = request.GET.get("of", "")
    table = table if table in TABLES else TABLES[0]
    rows = Paginator(_rows(table), ROWS_A_PAGE).get_page(request.GET.get("page"))
    context = {"title": "Access", "tables": TABLES, "table": table, "rows": rows}
    return render(request, "teams/access.html", context)


def _rows(table: str) -> QuerySet[Any]:
    if table == "users":
        return User.objects.annotate(**OF_USER).order_by("username")
    if table == "grants":
        grants = Grant.objects.select_related().annotate(member_names=MEMBERS_OF_GRANT)
        return grants.order_by("team__name", "pk")
    return ApiToken.objects.select_related("user__service_account").order_by("user__username", "pk")
