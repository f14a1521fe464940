"""The one menu over the admin and our own pages."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse


@dataclass(frozen=True)
class Link:
    label: str
    url_name: str
    permission: str = ""


MENU = {
    "": [Link("Overview", "home"), Link("Inventory", "inventory", "syncs.view_tag")],
    "Sync": [
        Link("Sync a release", "sync_release", "syncs.start_sync"),
        Link("Sync images", "sync_images", "syncs.start_sync"),
        Link("Releases", "releases", "syncs.view_syncplan"),
        Link("Plans", "admin:syncs_syncplan_changelist", "syncs.view_syncplan"),
        Link("Workers", "workers", "jobs.view_cluster"),
    ],
    "History": [
        Link("Runs", "runs", "syncs.view_syncrun"),
        Link("Images", "images", "syncs.view_imageresult"),
        Link("Where did this go?", "trace", "syncs.view_imageresult"),
        Link("Audit trail", "audit_trail", "audit.view_auditentry"),
        Link("Sign-ins", "sign_ins", "audit.view_signin"),
        Link("Access", "access", "audit.view_auditentry"),
        Link("Exports", "exports"),
    ],
    "Set up": [
        Link("Regions", "admin:syncs_region_changelist", "syncs.view_region"),
        Link("Registries", "admin:syncs_registry_changelist", "syncs.view_registry"),
        Link("Credentials", "admin:syncs_credential_changelist", "syncs.view_credential"),
        Link("Notices", "admin:syncs_noticetarget_changelist", "syncs.view_noticetarget"),
        Link("Teams", "admin:syncs_team_changelist", "syncs.view_team"),
        Link("Users", "admin:auth_user_changelist", "auth.view_user"),
    ],
}


def menu_for(request: HttpRequest) -> dict[str, list[dict[str, Any]]]:
    """The sections and links that this user may follow, with the current one marked."""
    sections: dict[str, list[dict[str, Any]]] = {}
    for section, links in MENU.items():
        for link in links:
            if not link.permission or request.user.has_perm(link.permission):
                url = reverse(link.url_name)
                current = request.path == url or (url != "/" and request.path.startswith(url))
                item = {"label": link.label, "url": url, "current": current}
                sections.setdefault(section, []).append(item)
    return sections
