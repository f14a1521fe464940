from typing import Any

from django.conf import settings
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.text import Truncator
from django_q import admin as django_q_admin
from django_q.models import Failure, OrmQ, Schedule, Success

from portal.admin import HistoryAdmin
from portal.jobs.models import TaskRun
from portal.templatetags.portal import badge, moment

# Through django-q2's own pages, staff could run any Python function or resubmit any task.
django_q_admin.admin.site.unregister([Failure, OrmQ, Schedule, Success])


def _kinds() -> dict[str, Any]:
    return {kind: TaskRun(kind=kind).job for kind in settings.JOB_KINDS}


class KindFilter(admin.SimpleListFilter):
    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(kind, job.label) for kind, job in _kinds().items() if job.may_view(request.user)]

    def queryset(self, request: HttpRequest, runs: QuerySet[TaskRun]) -> QuerySet[TaskRun]:
        return runs.filter(kind=self.value()) if self.value() else runs


@admin.register(TaskRun)
class TaskRunAdmin(HistoryAdmin):
    list_display = ["state", "run", "result"]
    list_display_links = None
    list_filter = [KindFilter, "status", "trigger", "created_at"]
    search_fields = ["title", "actor", "message"]
    search_help_text = "Part of a run's title or result, or who started it."

    def get_queryset(self, request: HttpRequest) -> QuerySet[TaskRun]:
        hidden = [kind for kind, job in _kinds().items() if not job.may_view(request.user)]
        runs: QuerySet[TaskRun] = super().get_queryset(request)
        return runs.exclude(kind__in=hidden).defer("request", "claims")

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if run := self.get_object(request, object_id):
            return redirect(run)
        return super().change_view(request, object_id, *args, **kwargs)

    @admin.display
    def run(self, run: TaskRun) -> str:
        html = '<a href="{}">{}</a><small>{} · {} · {}</small>'
        about = (run, run.actor or run.get_trigger_display(), moment(run.created_at))
        return format_html(html, run.get_absolute_url(), run.title, *about)

    @admin.display(description="status")
    def state(self, run: TaskRun) -> str:
        return badge(run.status)

    @admin.display
    def result(self, run: TaskRun) -> str:
        return Truncator(run.message).chars(120)
