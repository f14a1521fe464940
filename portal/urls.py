from django.contrib import admin
from django.urls import include, path

from portal.api import api

handler403 = "portal.audit.views.forbidden"
handler404 = "portal.ui.pages.not_found"

urlpatterns = [
    path("", include("portal.accounts.urls")),  # before the admin, whose sign-in page it replaces
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    path("", include("portal.audit.urls")),
    path("", include("portal.jobs.urls")),
    path("", include("syncs.urls")),
    path("exports/", include("exports.urls")),
]
