from django.urls import path

from portal.jobs import logs, views

urlpatterns = [
    path("runs/<id:run_id>/", views.run_page, name="run"),
    path("runs/<id:run_id>/cancel/", views.cancel_run, name="cancel_run"),
    path("runs/<id:run_id>/log/", logs.run_log, name="run_log"),
    path("runs/<id:run_id>/log/raw/", logs.download_log, name="download_log"),
    path("batches/<id:batch_id>/", views.batch_page, name="batch"),
    path("batches/<id:batch_id>/cancel/", views.cancel_batch, name="cancel_batch"),
    path("workers/", views.workers_page, name="workers"),
    path("workers/<slug:lane>/", views.control_lane, name="control_lane"),
]
