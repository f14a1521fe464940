"""Adds verification to the admin's list of regions."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from portal.jobs.redirects import submit_and_redirect
from syncs.drift.verifications import verify_region
from syncs.models import Region
from syncs.registries import admin as registries_admin  # noqa: F401 (it registers Region)


@admin.action(description="Verify against the inventory", permissions=["start"])
def verify(
    list_admin: Any, request: HttpRequest, regions: QuerySet[Region], deep: bool = False
) -> HttpResponse:
    return submit_and_redirect(
        request,
        lambda caller: [verify_region(region, caller, deep=deep) for region in regions],
        to="home" if len(regions) > 1 else "",
    )


@admin.action(description="Verify, and look for every blob", permissions=["start"])
def verify_blobs(list_admin: Any, request: HttpRequest, regions: QuerySet[Region]) -> HttpResponse:
    return verify(list_admin, request, regions, deep=True)


region_admin: Any = admin.site.get_model_admin(Region)
region_admin.actions = [*region_admin.actions, verify, verify_blobs]
