from django.urls import path

from syncs.teams import views

urlpatterns = [path("access/", views.access_page, name="access")]
