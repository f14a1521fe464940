"""Lets a list offer a button only on the rows where the user may press it."""

from django import template

from portal.jobs.models import TaskRun
from syncs.models import Region, Tag
from syncs.models.request import SyncRequest
from syncs.rules.access import Access

register = template.Library()


@register.simple_tag(takes_context=True)
def user_access(context: template.RequestContext) -> Access:
    return Access.of_user(context["user"])


@register.filter
def may_change(access: Access, tag: Tag) -> bool:
    return access.may_change(tag)


@register.filter
def ships_to(access: Access, region: Region) -> bool:
    return access.ships_to(region)


@register.filter
def allows(access: Access, run: TaskRun) -> bool:
    return access.is_site_wide or access.allows(SyncRequest.of(run))
