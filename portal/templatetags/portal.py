"""Tags and filters that every template has."""

from datetime import datetime
from functools import cache
from typing import Any

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html

from portal.jobs.models import TaskRun
from portal.jobs.pages import page_for
from portal.ui.navigation import menu_for

register = template.Library()

# A status has a sign and a word, so that colour never carries it alone.
TONES = {
    ("good", "✓"): [
        "succeeded",
        "copied",
        "in sync",
        "connected",
        "alive",
        "done",
        "in place",
        "approved",
    ],
    ("bad", "✕"): ["failed", "unreachable", "down", "rejected"],
    ("busy", "●"): ["running"],
    ("busy", "+"): ["new"],
    ("warn", "≠"): ["changed", "different", "drifted"],
    ("warn", "!"): ["missing", "paused", "draining", "blocked", "unsigned", "immutable"],
    ("warn", "?"): ["unknown", "unsettled"],
    ("quiet", "="): ["unchanged"],
    ("quiet", "○"): ["waiting", "pending", "checking", "not verified"],
}
TONE_OF = {status: tone for tone, statuses in TONES.items() for status in statuses}


@register.filter
@cache
def badge(status: str) -> str:
    status = status.replace("_", " ")
    tone, sign = TONE_OF.get(status, ("quiet", "⊘"))
    html = '<span class="badge {}"><i aria-hidden="true">{}</i>{}</span>'
    return format_html(html, tone, sign, status.capitalize())


@register.filter
def moment(value: datetime | None) -> str:
    """A time in the viewer's zone."""
    if not value:
        return ""
    local = timezone.localtime(value)
    html = '<time datetime="{}">{}</time>'
    return format_html(html, value.isoformat(), f"{local.day} {local:%b %Y, %H:%M:%S %Z}")


@register.filter
def kind_label(run: TaskRun) -> str:
    return page_for(run).label


@register.filter
def unit(run: TaskRun) -> str:
    """What the run's progress counts."""
    return page_for(run).unit


@register.simple_tag(takes_context=True)
def menu(context: template.RequestContext) -> list[dict[str, Any]]:
    return menu_for(context["request"])


@register.simple_tag
def sign_in_methods() -> dict[str, bool]:
    return {"provider": bool(settings.OIDC_ISSUER), "passwords": not settings.EMERGENCY_ADMIN}
