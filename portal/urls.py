from django.contrib import admin
from django.urls import include, path

from portal.api import api
from portal.jobs import logs

urlpatterns = [
    path("", include("portal.accounts.urls")),  # before the admin, whose sign-in page it replaces
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    path("", include("portal.audit.urls")),
    path("", include("portal.jobs.urls")),
    path("runs/<int:run_id>/log/", logs.run_log, name="run_log"),
    path("runs/<int:run_id>/log/raw/", logs.download_log, name="download_log"),
    path("", include("syncs.urls")),
    path("exports/", include("exports.urls")),
]
