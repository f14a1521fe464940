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

from portal.history.admin import SINCE, HistoryAdmin, links_for
from portal.jobs.filters import JobFilter
from portal.jobs.models import Status, TaskRun, Trigger
from portal.jobs.pages import page_for
from portal.templatetags.portal import badge, moment

# Through django-q2's own pages, staff could run any Python function or resubmit any task.
django_q_admin.admin.site.unregister([Failure, OrmQ, Schedule, Success])


def _visible_kinds(request: Any) -> dict[str, str]:
    pages = {kind: page_for(TaskRun(kind=kind)) for kind in settings.RUN_PAGES}
    return {kind: page.label for kind, page in pages.items() if page.may_view(request.user)}


def _hidden_kinds(request: HttpRequest) -> list[str]:
    return sorted(settings.RUN_PAGES.keys() - _visible_kinds(request))


@admin.register(TaskRun)
class TaskRunAdmin(HistoryAdmin):
    filter_class = JobFilter
    list_display = ["state", "run", "result"]
    list_display_links = None
    list_filter = [
        links_for("kind", lambda request: _visible_kinds(request).items()),
        links_for("status", lambda request: Status.choices),
        links_for("trigger", lambda request: Trigger.choices),
        SINCE,
    ]
    search_help_text = (
        "A run's number, who started it, or part of the title or result of one of the latest "
        f"{JobFilter.RECENT:,}."
    )

    def filter_for(self, request: HttpRequest) -> JobFilter:
        return JobFilter(request.GET, _hidden_kinds(request))

    def get_queryset(self, request: HttpRequest) -> QuerySet[TaskRun]:
        return TaskRun.objects.exclude(kind__in=_hidden_kinds(request))

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method == "GET" and (run := self.get_object(request, object_id)):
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
