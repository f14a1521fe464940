from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join

from portal.ui.admin import RecordAdmin
from syncs.models import Grant, Team
from syncs.teams.forms import GrantForm, TeamForm


class GrantInline(admin.TabularInline[Grant, Team]):
    model = Grant
    form = GrantForm

    def get_extra(self, request: HttpRequest, obj: Team | None = None, **kwargs: Any) -> int:
        return 0 if obj else 1


@admin.register(Team)
class TeamAdmin(RecordAdmin[Team]):
    form = TeamForm
    inlines = [GrantInline]
    list_display = ["name", "member_names", "grant_list", "approved_regions"]
    list_filter = ["approves"]
    search_fields = ["name", "group", "members__username"]
    filter_horizontal = ["members"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        related = ("members", "approves", "grants__source_region", "grants__destination_region")
        return super().get_queryset(request).prefetch_related(*related)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "approves":
            kwargs["widget"] = forms.CheckboxSelectMultiple
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    @admin.display(description="members")
    def member_names(self, team: Team) -> str:
        return ", ".join(sorted(map(str, team.members.all())))

    @admin.display(description="grants")
    def grant_list(self, team: Team) -> str:
        return format_html_join("", "<div>{}</div>", ([grant] for grant in team.grants.all()))

    @admin.display(description="approves")
    def approved_regions(self, team: Team) -> str:
        return ", ".join(map(str, team.approves.all()))
