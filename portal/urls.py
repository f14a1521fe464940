from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import include, path

from portal.api import api

urlpatterns = [
    path("login/", auth.LoginView.as_view(template_name="portal/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", auth.PasswordChangeView.as_view(), name="password_change"),
    path("password/done/", auth.PasswordChangeDoneView.as_view(), name="password_change_done"),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    path("", include("portal.jobs.urls")),
    path("", include("syncs.urls")),
    path("exports/", include("exports.urls")),
]
