from django.contrib.auth.views import LogoutView
from django.urls import path

from portal.accounts import openid_views, views

urlpatterns = [
    path("login/", views.sign_in, name="login"),
    path("login/oidc/", openid_views.start, name="openid_start"),
    path("login/oidc/callback/", openid_views.callback, name="openid_callback"),
    path("admin/login/", views.admin_sign_in),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="password_change"),
    path("tokens/", views.tokens, name="tokens"),
    path("tokens/<id:token_id>/revoke/", views.revoke_token, name="revoke_token"),
]
