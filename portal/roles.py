"""The four roles, as Django groups."""

from typing import Any

from django.apps import AppConfig, apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.models.signals import post_migrate
from django.dispatch import receiver

VIEWER = {"jobs.view_taskrun", "syncs.view_syncrun", "syncs.view_imageresult"}
READ_SETUP = {"syncs.view_region", "syncs.view_registry", "syncs.view_syncplan"}
READ_AUDIT = {"audit.view_auditentry", "audit.view_signin"}
EDIT_PLANS = {
    f"syncs.{action}_{model}"
    for action in ("add", "change", "delete", "view")
    for model in ("syncplan", "destination")
}
ROLES: dict[str, set[str] | None] = {
    "Administrator": None,  # everything
    "Operator": VIEWER | READ_SETUP | EDIT_PLANS | {"syncs.start_sync", "jobs.manage_queue"},
    "Auditor": VIEWER | READ_SETUP | {"syncs.view_destination"} | READ_AUDIT,
    "Viewer": VIEWER,
}


@receiver(post_migrate)
def create_roles(app_config: AppConfig, using: str, **kwargs: Any) -> None:
    if app_config.name != "portal":
        return
    for app in apps.get_app_configs():  # Django would make the later apps' permissions after this
        create_permissions(app, verbosity=0, using=using)
    permissions = {
        f"{permission.content_type.app_label}.{permission.codename}": permission
        for permission in Permission.objects.select_related("content_type")
    }
    for role, names in ROLES.items():
        group, _ = Group.objects.get_or_create(name=role)
        group.permissions.set([permissions[name] for name in names or permissions])
