"""The four roles, as Django groups."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.apps import AppConfig, apps
from django.contrib.auth.decorators import login_required, permission_required
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.signals import m2m_changed, post_migrate
from django.dispatch import receiver
from django.http import HttpResponseBase

ADMINISTRATOR = "Administrator"
VIEWER = {"jobs.view_taskrun", "syncs.view_syncrun", "syncs.view_imageresult", "syncs.view_tag"}
READ_SETUP = {
    "syncs.view_region",
    "syncs.view_registry",
    "syncs.view_syncplan",
    "jobs.view_cluster",
}
READ_AUDIT = {"audit.view_auditentry", "audit.view_signin"}
EDIT_PLANS = {
    f"syncs.{action}_{model}"
    for action in ("add", "change", "delete", "view")
    for model in ("syncplan", "destination")
}
ROLES: dict[str, set[str] | None] = {
    ADMINISTRATOR: None,  # everything
    "Operator": VIEWER | READ_SETUP | EDIT_PLANS | {"syncs.start_sync", "jobs.manage_queue"},
    "Auditor": VIEWER | READ_SETUP | {"syncs.view_destination"} | READ_AUDIT,
    "Viewer": VIEWER,
}
DESCRIPTIONS = {
    ADMINISTRATOR: "Everything, including registries, credentials and users.",
    "Operator": "Edits plans; starts, cancels and re-runs syncs.",
    "Auditor": "Reads and exports all history, the audit trail and sign-ins.",
    "Viewer": "Sees and exports sync runs.",
}
STAFF_ROLES = ROLES.keys() - {"Viewer"}

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


def requires(permission: str) -> Callable[[View], View]:
    """A stranger is sent to sign in, and a user who lacks the permission is refused."""
    return lambda view: login_required(permission_required(permission, raise_exception=True)(view))


@receiver(post_migrate)
def create_roles(app_config: AppConfig, using: str, **kwargs: Any) -> None:
    """In bulk, which sends no signals: installing Transship is not a change to be audited."""
    if app_config.name != "portal":
        return
    for app in apps.get_app_configs():  # Django would make the later apps' permissions after this
        create_permissions(app, verbosity=0, using=using)
    permissions = {
        f"{permission.content_type.app_label}.{permission.codename}": permission
        for permission in Permission.objects.select_related("content_type")
    }
    grant = Group.permissions.through
    with transaction.atomic():
        Group.objects.bulk_create([Group(name=role) for role in ROLES], ignore_conflicts=True)
        grant.objects.filter(group__name__in=ROLES).delete()
        grant.objects.bulk_create(
            grant(group=group, permission=permissions[name])
            for group in Group.objects.filter(name__in=ROLES)
            for name in ROLES[group.name] or permissions
        )


@receiver(m2m_changed, sender=User.groups.through)
def staff_follows_role(instance: User | Group, action: str, **kwargs: Any) -> None:
    if action.startswith("post_"):
        roles = Group.objects.filter(user=OuterRef("pk"), name__in=STAFF_ROLES)
        users = User.objects.filter(pk=instance.pk) if isinstance(instance, User) else User.objects
        users.update(is_staff=Q(is_superuser=True) | Exists(roles))
        if isinstance(instance, User):
            instance.refresh_from_db(fields=["is_staff"])
