from django.http import HttpRequest, HttpResponse

from portal.accounts.roles import requires
from portal.audit.filters import AuditFilter, SignInFilter
from portal.history.lists import render_list


@requires("audit.view_auditentry")
def audit_trail(request: HttpRequest) -> HttpResponse:
    return render_list(request, "audit/trail.html", AuditFilter, "Audit trail")


@requires("audit.view_signin")
def sign_ins(request: HttpRequest) -> HttpResponse:
    return render_list(request, "audit/sign_ins.html", SignInFilter, "Sign-ins")
