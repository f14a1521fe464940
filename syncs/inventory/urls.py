from django.urls import path

from syncs.inventory import views

urlpatterns = [
    path("inventory/", views.inventory, name="inventory"),
    path("inventory/<id:tag_id>/", views.tag_page, name="tag"),
    path("inventory/blocks/", views.blocks_page, name="blocks"),
    path("inventory/blocks/lift/", views.lift_blocks, name="lift_blocks"),
    path("runs/<id:run_id>/dismiss/", views.dismiss_failure, name="dismiss_failure"),
]
