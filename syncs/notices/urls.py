from django.urls import path

from syncs.notices import views

urlpatterns = [path("runs/<id:run_id>/notices/", views.run_notices, name="run_notices")]
