from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from portal.jobs.lanes import lane_states


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Fails only without the database: pages work, and jobs wait, while workers are away."""
    try:
        lanes = {lane.name: lane.status for lane in lane_states()}
    except Error:
        return JsonResponse({"status": "down", "database": "unreachable"}, status=503)
    status = "degraded" if "down" in lanes.values() else "ok"
    return JsonResponse({"status": status, "database": "ok", "lanes": lanes})
