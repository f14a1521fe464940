from django.urls import path

from syncs.history import views

urlpatterns = [
    path("runs/", views.runs, name="runs"),
    path("images/", views.images, name="images"),
    path("trace/", views.trace, name="trace"),
]
