from django.urls import include, path
from django.views.generic import RedirectView

from syncs import views

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="sync_release"), name="home"),
    path("sync/", views.sync_release, name="sync_release"),
    path("runs/<int:run_id>/repeat/", views.repeat_run, name="repeat_run"),
    path("releases/", RedirectView.as_view(url="/"), name="releases"),
    path("", include("syncs.history.urls")),
    path("", include("syncs.monitoring")),
]
