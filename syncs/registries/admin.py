from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from portal.jobs.redirects import submit_and_redirect
from portal.templatetags.portal import badge, moment
from syncs.models import Credential, Region, Registry
from syncs.models.credentials import PLAIN_HTTP, SYSTEM_ROOTS, UNVERIFIED
from syncs.registries.buttons import SaveAndAct
from syncs.registries.forms import CredentialForm, RegionForm, RegistryForm
from syncs.registries.inspection import inspect_registries
from tool.oci.reference import LAYOUT

TRUST_IN_WORDS = {SYSTEM_ROOTS: "TLS", UNVERIFIED: "TLS, unverified", PLAIN_HTTP: "Plain HTTP"}
PROBLEMS = {
    "dns": "Name not found",
    "unreachable": "No answer",
    "tls": "TLS failed",
    "password": "Password refused",
}


@admin.register(Region)
class RegionAdmin(SaveAndAct[Region]):
    form = RegionForm
    list_display = ["name", "description", "hosts"]
    list_filter = [("registries", admin.EmptyFieldListFilter)]
    search_fields = ["name", "description", "registries__host"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Region]:
        return super().get_queryset(request).prefetch_related("registries")

    @admin.display(description="registries")
    def hosts(self, region: Region) -> str:
        return ", ".join(registry.host for registry in region.registries.all())


@admin.register(Registry)
class RegistryAdmin(SaveAndAct[Registry]):
    form = RegistryForm
    list_display = ["host", "region", "is_default", "credential", "protection", "last_test"]
    list_filter = ["region", "plain_http", "skip_verify"]
    list_select_related = ["region", "credential", "inspection"]
    search_fields = ["host", "region__name"]
    actions = ["test_connection"]
    fieldsets = [
        (None, {"fields": ["region", "host", "is_default"]}),
        ("Sign-in", {"fields": ["credential", "username", "password"]}),
        ("TLS", {"fields": ["ca_bundle", "plain_http", "skip_verify"]}),
        ("Limits", {"fields": ["bandwidth", "connections", "chunk_size"], "classes": ["collapse"]}),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Registry | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return [self.fieldsets[0], *self.fieldsets[2:]]  # a reader is shown no sign-in
        return self.fieldsets

    @admin.display
    def protection(self, registry: Registry) -> str:
        if registry.host.startswith(LAYOUT):
            return "Local directory"
        return TRUST_IN_WORDS.get(registry.trust, "TLS, own CA")

    @admin.display
    def last_test(self, registry: Registry) -> str | None:
        if not (found := getattr(registry, "inspection", None)):
            return None
        status = badge("connected" if found.result == "ok" else "failed")
        return format_html("{} {} {}", status, PROBLEMS.get(found.result, ""), moment(found.at))

    @admin.action(description="Test connection", permissions=["start"])
    def test_connection(self, request: HttpRequest, registries: Any) -> HttpResponse:
        return submit_and_redirect(request, lambda caller: inspect_registries(registries, caller))


@admin.register(Credential)
class CredentialAdmin(admin.ModelAdmin[Credential]):
    form = CredentialForm
    list_display = ["name", "host", "username", "helper"]
    list_filter = [("helper", admin.EmptyFieldListFilter), ("registry", admin.EmptyFieldListFilter)]
    search_fields = ["name", "host", "username"]

    def get_fields(self, request: HttpRequest, obj: Credential | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return self.list_display
        return super().get_fields(request, obj)
