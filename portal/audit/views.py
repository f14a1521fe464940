from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.defaults import permission_denied

from portal.accounts.roles import requires
from portal.audit.filters import AuditFilter, SignInFilter
from portal.audit.models import AuditEntry
from portal.audit.trail import record_refusal
from portal.history.lists import render_list
from portal.jobs.models import TaskRun
from portal.jobs.pages import page_for
from portal.ui.pages import UserRequest


@requires("audit.view_auditentry")
def audit_trail(request: UserRequest) -> HttpResponse:
    def open_runs(entries: list[AuditEntry]) -> dict[str, Any]:
        """An entry links to its run only for those who may see that, as few may an export."""
        numbers = [entry.subject.split()[-1] for entry in entries if entry.kind == "run"]
        runs = TaskRun.objects.filter(pk__in=numbers).only("kind", "actor_id")
        return {"open_runs": {str(run) for run in runs if page_for(run).may_view(request.user)}}

    return render_list(request, "audit/trail.html", AuditFilter, "Audit trail", open_runs)


@requires("audit.view_signin")
def sign_ins(request: HttpRequest) -> HttpResponse:
    return render_list(request, "audit/sign_ins.html", SignInFilter, "Sign-ins")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    record_refusal(exception)
    return permission_denied(request, exception)
