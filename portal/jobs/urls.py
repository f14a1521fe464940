from django.urls import path

from portal.jobs import views

urlpatterns = [
    path("runs/<int:run_id>/", views.run_page, name="run"),
    path("runs/<int:run_id>/cancel/", views.cancel_run, name="cancel_run"),
    path("batches/<int:batch_id>/", views.batch_page, name="batch"),
    path("workers/", views.workers_page, name="workers"),
    path("workers/<slug:lane>/", views.control_lane, name="control_lane"),
]
