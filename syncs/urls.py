from django.urls import include, path

from syncs.views import home, releases, runs

urlpatterns = [
    path("", home.home, name="home"),
    path("sync/", runs.sync_release, name="sync_release"),
    path("runs/<id:run_id>/repeat/", runs.repeat_run, name="repeat_run"),
    path("runs/<id:run_id>/confirm/", runs.confirm_preview, name="confirm_preview"),
    path("releases/", releases.release_page, name="releases"),
    path("releases/suggestions/", releases.suggest_releases, name="release_suggestions"),
    path("", include("syncs.history.urls")),
    path("", include("syncs.notices.urls")),
    path("", include("syncs.monitoring")),
]
