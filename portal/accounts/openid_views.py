from django.conf import settings
from django.contrib import auth
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from portal.accounts.forms import SignInForm
from portal.accounts.openid import SignOnRefused, go_to_provider, verified_claims
from portal.accounts.openid_users import user_for
from portal.audit.models import SignIn
from portal.audit.sign_ins import log_sign_in

NEXT = "openid_next"  # in the session


@never_cache
def start(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise Http404
    wanted = request.GET.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(wanted, request.get_host()) and wanted[0] == "/"
    request.session[NEXT] = wanted if is_ours else ""
    try:
        return go_to_provider(request)
    except SignOnRefused as error:
        return _refused(request, error)


@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise Http404
    try:
        user = user_for(verified_claims(request))
    except SignOnRefused as error:
        return _refused(request, error)
    wanted = request.session.pop(NEXT, "")
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect(wanted or "home")


def _refused(request: HttpRequest, error: SignOnRefused) -> HttpResponse:
    log_sign_in(request, "", SignIn.Outcome.FAILED)
    context = {"form": SignInForm(), "next": request.session.get(NEXT, ""), "refusal": str(error)}
    return render(request, "portal/login.html", context, status=403)
