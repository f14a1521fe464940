from django.urls import path

from syncs.lists import views

urlpatterns = [
    path("sync-images/", views.sync_images, name="sync_images"),
    path("runs/<id:run_id>/promote/", views.promote_run, name="promote_run"),
]
