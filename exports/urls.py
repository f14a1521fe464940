from django.urls import path

from exports import views

urlpatterns = [
    path("", views.exports_page, name="exports"),
    path("all/", views.exports_page, {"everyone": True}, name="all_exports"),
    path("<id:export_id>/", views.export_page, name="export"),
    path("<id:export_id>/cancel/", views.cancel_export, name="cancel_export"),
    path("<id:export_id>/download/", views.download_export, name="download_export"),
]
