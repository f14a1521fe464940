from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from portal.ui.time_zones import time_zones

Handler = Callable[[HttpRequest], HttpResponse]


def viewer_time_zone(get_response: Handler) -> Handler:
    """Shows times in the zone that the browser reports in a cookie."""

    def middleware(request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get("time_zone")
        with timezone.override(zone if zone and zone in time_zones() else None):
            return get_response(request)

    return middleware


def whole_page_redirects(get_response: Handler) -> Handler:
    """When a session ends under a live page, reloads it rather than nest the sign-in page in it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 302 and "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        return response

    return middleware
