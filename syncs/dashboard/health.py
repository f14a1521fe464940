import shutil
import tempfile

from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from portal.jobs.lanes import lane_states
from portal.server.database import schema_mismatch, time_limit

DATABASE_SECONDS = 3
MIN_FREE_BYTES = 16 * 2**20  # with less, the next transaction or export may not fit


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Fails only if the database can't be used: pages work, and jobs wait, without workers."""
    try:
        with time_limit(DATABASE_SECONDS):
            if schema_mismatch():
                return JsonResponse({"status": "down", "database": "mismatched"}, status=503)
            lanes = {lane.name: lane.status for lane in lane_states()}
    except Error:
        return JsonResponse({"status": "down", "database": "unreachable"}, status=503)
    disk = _disk_state()
    report = {"database": "ok", "disk": disk, "lanes": lanes}
    if disk != "ok" and connection.vendor == "sqlite":
        return JsonResponse({"status": "down"} | report, status=503)
    status = "degraded" if disk != "ok" or "down" in lanes.values() else "ok"
    return JsonResponse({"status": status} | report)


def _disk_state() -> str:
    try:
        if shutil.disk_usage(settings.DATA_DIR).free < MIN_FREE_BYTES:
            return "full"
        with tempfile.TemporaryFile(dir=settings.DATA_DIR, buffering=0) as file:
            file.write(b"?")
    except OSError:
        return "unwritable"
    return "ok"
