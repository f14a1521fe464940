from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from portal.jobs.last_runs import last_run_link, with_last_run
from portal.jobs.models import Batch, Status
from portal.jobs.redirects import submit_and_redirect
from portal.templatetags.portal import moment
from portal.ui.admin_filters import titled
from portal.ui.time_zones import clean_zone
from syncs import cron
from syncs.models import Destination, SyncPlan, SyncRun
from syncs.models.request import Mode
from syncs.plans.forms import DestinationForm, DestinationFormSet, PlanForm
from syncs.plans.team_admin import TeamPlansAdmin, registry_choices
from syncs.runs.submit import submit


class DestinationInline(admin.TabularInline[Destination, SyncPlan]):
    model = Destination
    form = DestinationForm
    formset = DestinationFormSet

    def get_extra(self, request: HttpRequest, obj: SyncPlan | None = None, **kwargs: Any) -> int:
        return 0 if obj else 1

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "registry":
            kwargs["queryset"] = registry_choices(request, to_write=True)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


@admin.register(SyncPlan)
class SyncPlanAdmin(TeamPlansAdmin):
    form = PlanForm
    inlines = [DestinationInline]
    list_display = ["name", "team", "origin", "targets", "when", "last_run"]
    list_filter = [
        ("team", admin.RelatedOnlyFieldListFilter),
        ("source__region", titled("source region")),
        ("destinations__registry__region", titled("destination region")),
    ]
    search_fields = ["name", "source_path", "source__host", "destinations__path"]
    actions = ["sync_now", "sync_until_failure", "preview"]
    form_actions = {"preview": "Save and preview", "sync_now": "Save and sync now"}
    readonly_fields = ["next_times"]
    list_per_page = 50
    save_as = True
    fieldsets = [
        (None, {"fields": ["name", "team", "source", "source_path", "scope"]}),
        ("A list", {"fields": ["images"]}),
        ("Repositories", {"fields": ["repositories", "include", "exclude"]}),
        (
            "Tags",
            {"fields": ["newest", "highest", "tags", "tag_regex", "exclude_tags", "versions"]},
        ),
        (
            "Copying",
            {
                "fields": [
                    "platforms",
                    "no_index",
                    "referrers",
                    "overwrite",
                    "deep",
                    "in_order",
                    "timeout",
                ]
            },
        ),
        ("When", {"fields": ["on_push", "schedule", "time_zone", "next_times"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SyncPlan]:
        plans = super().get_queryset(request).select_related("source__region", "team")
        runs = SyncRun.objects.filter(plan=OuterRef("pk"))
        skipped = Q(status=Status.CANCELLED, cancelled_by="")
        plans = with_last_run(plans, runs.exclude(skipped))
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
            return "On push" if plan.on_push else None
        words = cron.in_words(plan.schedule, plan.zone) + ", and on push" * plan.on_push
        return format_html("{}<small>Next: {}</small>", words, moment(plan.next_due))

    @admin.display
    def last_run(self, plan: SyncPlan) -> str | None:
        return last_run_link(plan)

    @admin.display(description="next three times")
    def next_times(self, plan: SyncPlan) -> str:
        return _next_times(plan.schedule, plan.time_zone)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.next_times_view)
        return [path("next-times/", view, name="next_times"), *super().get_urls()]

    def next_times_view(self, request: HttpRequest) -> HttpResponse:
        """For the schedule that is being typed."""
        typed = (request.GET.get(name, "")[:200] for name in ("schedule", "time_zone"))
        return HttpResponse(_next_times(*typed))

    @admin.action(description="Sync now", permissions=["start"])
    def sync_now(self, request: HttpRequest, plans: QuerySet[SyncPlan]) -> HttpResponse:
        return _submit(request, plans, Mode.SYNC)

    @admin.action(description="Sync in order, stopping at the first failure", permissions=["start"])
    def sync_until_failure(self, request: HttpRequest, plans: QuerySet[SyncPlan]) -> HttpResponse:
        return _submit(request, plans, Mode.SYNC, Batch(in_order=True))

    @admin.action(description="Preview", permissions=["start"])
    def preview(self, request: HttpRequest, plans: QuerySet[SyncPlan]) -> HttpResponse:
        return _submit(request, plans, Mode.PREVIEW)


def _next_times(schedule: str, zone: str) -> str:
    try:
        schedule, zone = cron.clean_cron(schedule), clean_zone(zone) or settings.TIME_ZONE
    except ValidationError as error:
        return format_html("{}", error.messages[0])
    if not schedule:
        return "None: it has no schedule."
    times = cron.next_times(schedule, zone, timezone.now(), 3)
    lines = format_html_join("", "<br>{}", ([moment(time)] for time in times))
    return format_html("{}{}", cron.in_words(schedule, zone), lines)


def _submit(
    request: HttpRequest, plans: QuerySet[SyncPlan], mode: Mode, batch: Batch | None = None
) -> HttpResponse:
    requests = [plan.request(mode=mode) for plan in plans]
    batch = batch or (Batch() if len(requests) > 1 else None)
    return submit_and_redirect(request, lambda caller: submit(requests, caller, batch))
