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
    "Overview": [Link("Overview", "home")],
    "Ship": [
        Link("Sync a release", "sync_release", "syncs.start_sync"),
        Link("Sync images", "sync_images", "syncs.start_sync"),
        Link("Plans", "admin:syncs_syncplan_changelist", "syncs.view_syncplan"),
    ],
    "What is where": [
        Link("Inventory", "inventory", "syncs.view_tag"),
        Link("Releases", "releases", "syncs.view_syncplan"),
        Link("Where did this go?", "trace", "syncs.view_imageresult"),
    ],
    "What happened": [
        Link("Runs", "runs", "syncs.view_syncrun"),
        Link("Images", "images", "syncs.view_imageresult"),
        Link("Audit trail", "audit_trail", "audit.view_auditentry"),
        Link("Sign-ins", "sign_ins", "audit.view_signin"),
        Link("Exports", "exports"),
    ],
    "People": [
        Link("Teams", "admin:syncs_team_changelist", "syncs.view_team"),
        Link("Users", "admin:auth_user_changelist", "auth.view_user"),
        Link("Access", "access", "audit.view_auditentry"),
    ],
    "Set up": [
        Link("Regions", "admin:syncs_region_changelist", "syncs.view_region"),
        Link("Registries", "admin:syncs_registry_changelist", "syncs.view_registry"),
        Link("Credentials", "admin:syncs_credential_changelist", "syncs.view_credential"),
        Link("Notices", "admin:syncs_noticetarget_changelist", "syncs.view_noticetarget"),
        Link("Workers", "workers", "jobs.view_cluster"),
    ],
}


def menu_for(request: HttpRequest) -> list[dict[str, Any]]:
    """Each section leads to the first page that this user may see. The current one lists all."""
    sections = []
    for section, links in MENU.items():
        pages = [
            {
                "label": link.label,
                "url": (url := reverse(link.url_name)),
                "current": _at(request, url),
            }
            for link in links
            if not link.permission or request.user.has_perm(link.permission)
        ]
        if pages:
            current = any(page["current"] for page in pages)
            shown = pages if current and len(links) > 1 else []
            sections.append(pages[0] | {"label": section, "current": current, "pages": shown})
    return sections


def _at(request: HttpRequest, url: str) -> bool:
    return request.path == url or (url != "/" and request.path.startswith(url))
