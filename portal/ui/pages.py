"""What the views of every app share."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.defaults import page_not_found
from django_htmx.http import HTMX_STOP_POLLING
from django_htmx.middleware import HtmxDetails


class UserRequest(HttpRequest):
    """A request that has passed sign-in."""

    user: User
    htmx: HtmxDetails


def render_live(
    request: UserRequest, page: str, fragment: str, context: dict[str, Any], *, live: bool = True
) -> HttpResponse:
    """One URL serves a page and the fragment that it polls for, until it is no longer `live`."""
    context |= {"live": live}
    if request.htmx:
        response = render(request, fragment, context, status=200 if live else HTMX_STOP_POLLING)
    else:
        response = render(request, page, context)
    add_never_cache_headers(response)
    return response


def whole_number(request: HttpRequest, name: str, default: int = 0) -> int:
    """A cursor or page number from the query string."""
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 18 else default


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    """In place of Django's page for a failed CSRF check. Signing in outdates every open form."""
    came_from = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(came_from, request.get_host())
    context = {
        "title": "Nothing was done",
        "form_url": came_from if is_ours else "",
        "wrong_address": reason.startswith(("Origin", "Referer")),
    }
    return render(request, "portal/form_expired.html", context, status=403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "There is no such call. See /api/v1/docs."}, status=404)
    return page_not_found(request, exception)
