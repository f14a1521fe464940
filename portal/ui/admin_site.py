from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest


class Site(admin.AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        """A team's members are not staff, but edit their plans here."""
        return super().has_permission(request) or request.user.has_perm("syncs.view_syncplan")


class Config(AdminConfig):
    default_site = f"{__name__}.Site"
