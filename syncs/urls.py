from django.urls import include, path

urlpatterns = [
    path("", include(f"syncs.{feature}.urls"))
    for feature in (
        "dashboard",
        "releases",
        "lists",
        "runs",
        "history",
        "inventory",
        "drift",
        "notices",
        "approvals",
        "teams",
    )
]
