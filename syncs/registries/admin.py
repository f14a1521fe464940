from typing import Any

from django.conf import settings
from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from portal.jobs.redirects import submit_and_redirect
from portal.templatetags.portal import badge, moment
from portal.ui.admin import RecordAdmin
from syncs.models import Credential, Region, Registry, SyncPlan
from syncs.models.credentials import PLAIN_HTTP, SYSTEM_ROOTS, UNVERIFIED
from syncs.registries.buttons import StartsRuns
from syncs.registries.defaults import needed_defaults
from syncs.registries.forms import RULES, CredentialForm, RegionForm, RegistryForm
from syncs.registries.inspection import inspect_registries
from tool.oci.reference import LAYOUT

TRUST_IN_WORDS = {SYSTEM_ROOTS: "TLS", UNVERIFIED: "TLS, unverified", PLAIN_HTTP: "Plain HTTP"}
JUST_ENTERED = "just_entered_credential"  # in the session
PROBLEMS = {
    "dns": "Name not found",
    "unreachable": "No answer",
    "tls": "TLS failed",
    "password": "Password refused",
    "no_account": "Needs a credential",
    "not_registry": "Not a registry",
}


@admin.register(Region)
class RegionAdmin(StartsRuns[Region]):
    form = RegionForm
    list_display = ["name", "description", "hosts", "rules"]
    fieldsets = [
        (None, {"fields": ["name", "description", "verify_schedule"]}),
        ("Rules", {"fields": RULES, "description": "They bind everybody, on every route."}),
    ]
    list_filter = [("registries", admin.EmptyFieldListFilter)]
    search_fields = ["name", "description", "registries__host"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Region]:
        return super().get_queryset(request).prefetch_related("registries")

    @admin.display
    def rules(self, region: Region) -> str:
        names = (name.removesuffix("_by") for name in RULES if getattr(region, name))
        return ", ".join(names).replace("_", " ").capitalize()

    @admin.display(description="registries")
    def hosts(self, region: Region) -> str:
        registries = region.registries.all()
        mark = " (default)" if len(registries) > 1 else ""
        return ", ".join(each.host + mark * each.is_default for each in registries)


@admin.register(Registry)
class RegistryAdmin(StartsRuns[Registry]):
    form = RegistryForm
    list_display = ["host", "region", "is_default", "credential", "protection", "last_test"]
    list_filter = ["region", "plain_http", "skip_verify"]
    list_select_related = ["region", "credential", "inspection"]
    search_fields = ["host", "region__name"]
    actions = ["test_connection"]
    form_actions = {"test_connection": "Save and test connection"}
    fieldsets = [
        (None, {"fields": ["region", "host", "is_default"]}),
        ("Sign-in", {"fields": ["credential", "username", "password"]}),
        ("TLS", {"fields": ["ca_bundle", "plain_http", "skip_verify"]}),
        ("Mutual TLS", {"fields": ["client_certificate", "client_key"], "classes": ["collapse"]}),
        ("Limits", {"fields": ["bandwidth", "connections", "chunk_size"], "classes": ["collapse"]}),
        ("Push events", {"fields": ["events_secret"]}),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Registry | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            secrets = ("Sign-in", "Mutual TLS", "Push events")
            return [each for each in self.fieldsets if each[0] not in secrets]
        return self.fieldsets

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # a new class for each request
        form.just_entered = request.session.get(JUST_ENTERED)
        return form

    def render_change_form(
        self, request: HttpRequest, context: Any, *args: Any, **more: Any
    ) -> Any:
        stored = Registry.objects.filter(pk=getattr(more.get("obj"), "pk", 0)).first()
        if stored and not stored.host.startswith(LAYOUT):
            site = settings.SITE_URL or request.build_absolute_uri("/").rstrip("/")
            url = site + reverse("api:receive_event", args=[stored.host])
            context["webhook"] = {
                "registry": stored,
                "url": url,
                "url_with_secret": url.replace("://", "://quay:SECRET@", 1),
                "plans": SyncPlan.objects.filter(source=stored, on_push=True),
            }
        return super().render_change_form(request, context, *args, **more)

    def save_model(self, request: HttpRequest, obj: Registry, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        request.session.pop(JUST_ENTERED, None)
        if obj.is_default and not form.cleaned_data["is_default"]:
            message = f"As the only registry of {obj.region}, {obj.host} is its default."
            self.message_user(request, message)

    def obstacles(self, records: list[Registry]) -> list[str]:
        return needed_defaults(records)

    def history_subjects(self, record: Registry) -> list[Model]:
        return [record, record.credential] if record.credential else [record]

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
class CredentialAdmin(RecordAdmin[Credential]):
    form = CredentialForm
    list_display = ["name", "host", "username", "helper"]
    list_filter = [("helper", admin.EmptyFieldListFilter), ("registry", admin.EmptyFieldListFilter)]
    search_fields = ["name", "host", "username"]

    def get_fields(self, request: HttpRequest, obj: Credential | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return self.list_display
        return super().get_fields(request, obj)

    def save_model(self, request: HttpRequest, obj: Credential, form: Any, change: bool) -> None:
        """One that is made from a registry's form is entered for the TLS settings in that form."""
        super().save_model(request, obj, form, change)
        if form.cleaned_data["password"] and "_popup" in request.POST:
            request.session[JUST_ENTERED] = obj.pk
