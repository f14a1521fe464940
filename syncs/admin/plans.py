from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from portal.jobs.models import Batch
from portal.jobs.pages import follow
from syncs.forms.plans import DestinationForm, DestinationFormSet, PlanForm
from syncs.models import Destination, SyncPlan
from syncs.starting import start_plans


class DestinationInline(admin.TabularInline[Destination, SyncPlan]):
    model = Destination
    form = DestinationForm
    formset = DestinationFormSet

    def get_extra(self, request: HttpRequest, obj: SyncPlan | None = None, **kwargs: Any) -> int:
        return 0 if obj else 1


@admin.register(SyncPlan)
class SyncPlanAdmin(admin.ModelAdmin[SyncPlan]):
    form = PlanForm
    inlines = [DestinationInline]
    list_display = ["name", "origin", "targets"]
    list_filter = ["source__region", "destinations__registry__region"]
    search_fields = ["name", "source_path", "source__host", "destinations__path"]
    actions = ["sync_now"]
    save_as = True
    fieldsets = [
        (None, {"fields": ["name", "source", "source_path", "scope"]}),
        ("Repositories", {"fields": ["repositories", "include", "exclude"]}),
        (
            "Tags",
            {"fields": ["newest", "highest", "tags", "tag_regex", "exclude_tags", "versions"]},
        ),
        ("Copying", {"fields": ["platforms", "referrers", "overwrite", "deep", "timeout"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SyncPlan]:
        plans = super().get_queryset(request).select_related("source__region")
        return plans.prefetch_related("destinations__registry__region")

    @admin.display(description="from")
    def origin(self, plan: SyncPlan) -> str:
        return f"{plan.source.region} {plan.source_path}"

    @admin.display(description="to")
    def targets(self, plan: SyncPlan) -> str:
        return ", ".join(f"{d.registry.region} {d.path}".strip() for d in plan.destinations.all())

    def has_start_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("syncs.start_sync")

    @admin.action(description="Sync now", permissions=["start"])
    def sync_now(self, request: HttpRequest, plans: QuerySet[SyncPlan]) -> HttpResponse:
        batch = Batch() if len(plans) > 1 else None
        return follow(request, lambda caller: start_plans(plans, caller, batch))
