from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from portal.accounts.forms import SignInForm, TokenForm
from portal.accounts.tokens import ApiToken
from portal.ui.pages import UserRequest

sign_in = auth.LoginView.as_view(template_name="portal/login.html", form_class=SignInForm)


def admin_sign_in(request: HttpRequest) -> HttpResponseBase:
    """Where the admin sends all who may not use it."""
    if request.user.is_authenticated and not admin.site.has_permission(request):
        raise PermissionDenied
    return sign_in(request)


class ChangePassword(auth.PasswordChangeView):
    template_name = "accounts/password.html"
    title = "Change your password"

    def get_success_url(self) -> str:
        messages.success(self.request, "Your password is changed.")
        return self.request.path


@login_required
@never_cache
def tokens(request: UserRequest) -> HttpResponse:
    """A new token is in the reply to its request, and nowhere else: not even in the session."""
    form = TokenForm(request.user, request.POST if request.method == "POST" else None)
    context: dict[str, Any] = {"title": "API tokens", "form": form}
    if form.is_valid():
        context["new_token"] = ApiToken.issue(**form.cleaned_data)
        context["form"] = TokenForm(request.user)
    context["tokens"] = _revocable(request).select_related("user").order_by("-pk")
    return render(request, "accounts/tokens.html", context)


@login_required
@require_POST
def revoke_token(request: UserRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(_revocable(request), pk=token_id)
    token.delete()
    messages.success(request, f"Token “{token.name}” is revoked.")
    return redirect("tokens")


def _revocable(request: UserRequest) -> QuerySet[ApiToken]:
    if request.user.has_perm("portal.delete_apitoken"):
        return ApiToken.objects.all()
    return ApiToken.objects.filter(user=request.user)
