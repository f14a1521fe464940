from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from portal.jobs.models import Batch
from portal.jobs.pages import follow
from portal.templatetags.portal import moment
from syncs import cron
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
    list_display = ["name", "origin", "targets", "when"]
    list_filter = ["source__region", "destinations__registry__region"]
    search_fields = ["name", "source_path", "source__host", "destinations__path"]
    actions = ["sync_now", "sync_until_failure"]
    readonly_fields = ["next_times"]
    save_as = True
    fieldsets = [
        (None, {"fields": ["name", "source", "source_path", "scope"]}),
        ("Repositories", {"fields": ["repositories", "include", "exclude"]}),
        (
            "Tags",
            {"fields": ["newest", "highest", "tags", "tag_regex", "exclude_tags", "versions"]},
        ),
        ("Copying", {"fields": ["platforms", "referrers", "overwrite", "deep", "timeout"]}),
        ("Schedule", {"fields": ["schedule", "time_zone", "next_times"]}),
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

    @admin.display(description="schedule")
    def when(self, plan: SyncPlan) -> str | None:
        if not plan.schedule:
            return None
        words = cron.in_words(plan.schedule, plan.zone)
        return format_html("{}<small>Next: {}</small>", words, moment(plan.next_due))

    @admin.display(description="next three times")
    def next_times(self, plan: SyncPlan) -> str:
        saved = SyncPlan.objects.filter(pk=plan.pk).first()  # the form may hold a broken line
        if not saved or not saved.schedule:
            return "None: it has no saved schedule."
        times = cron.next_times(saved.schedule, saved.zone, timezone.now(), 3)
        lines = format_html_join("", "<br>{}", ([moment(time)] for time in times))
        return format_html("{}{}", cron.in_words(saved.schedule, saved.zone), lines)

    def has_start_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("syncs.start_sync")

    @admin.action(description="Sync now", permissions=["start"])
    def sync_now(self, request: HttpRequest, plans: QuerySet[SyncPlan]) -> HttpResponse:
        batch = Batch() if len(plans) > 1 else None
        return follow(request, lambda caller: start_plans(plans, caller, batch))

    @admin.action(description="Sync now, stopping at the first failure", permissions=["start"])
    def sync_until_failure(self, request: HttpRequest, plans: QuerySet[SyncPlan]) -> HttpResponse:
        batch = Batch(stop_on_failure=True)
        return follow(request, lambda caller: start_plans(plans, caller, batch))
