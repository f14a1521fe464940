from django.urls import path

from syncs.releases import views

urlpatterns = [
    path("sync/", views.sync_release, name="sync_release"),
    path("releases/", views.release_page, name="releases"),
    path("releases/suggestions/", views.suggest_releases, name="release_suggestions"),
    path("runs/<id:run_id>/confirm/", views.confirm_preview, name="confirm_preview"),
]
