from datetime import datetime, timedelta
from urllib.parse import quote

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from tool import units
from tool.protocol.events import UNREADABLE

register = template.Library()


@register.filter
def size(amount: float | None) -> str:
    return units.format_size(amount or 0)


@register.filter
def duration(span: timedelta | float | None) -> str:
    if span is None or span == "":
        return ""
    return units.format_duration(span.total_seconds() if isinstance(span, timedelta) else span)


@register.filter
def digest(text: str) -> str:
    """The first characters, which is how people tell digests apart."""
    return text and format_html('<code title="{}">{}</code>', text, text.rpartition(":")[2][:12])


@register.filter
def traced_digest(text: str) -> str:
    """As a link to where it went."""
    if text in ("", UNREADABLE):
        return digest(text)
    return format_html('<a href="{}?q={}">{}</a>', reverse("trace"), quote(text), digest(text))


@register.filter
def without_host(reference: str) -> str:
    return reference.partition("/")[2] or reference


@register.filter
def age(moment: datetime) -> str:
    return duration(timezone.now() - moment)


@register.filter
def without_digest(reference: str) -> str:
    return reference.partition("@")[0]
