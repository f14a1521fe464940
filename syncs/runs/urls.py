from django.urls import path

from syncs.runs import views

urlpatterns = [
    path("batches/<id:batch_id>/confirm/", views.confirm_previews, name="confirm_batch"),
    path("runs/<id:run_id>/repeat/", views.repeat_run, name="repeat_run"),
    path("runs/<id:run_id>/undo/", views.undo_run, name="undo_run"),
]
