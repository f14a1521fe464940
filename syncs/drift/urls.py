from django.urls import path

from syncs.drift import views

urlpatterns = [
    path("inventory/resolve/", views.resolve_drift, name="resolve_drift"),
    path("regions/<id:region_id>/verify/", views.verify, name="verify_region"),
]
