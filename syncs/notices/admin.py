from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from portal.jobs.last_runs import last_run_link, with_last_run
from portal.jobs.redirects import submit_and_redirect
from portal.ui.admin import RecordAdmin
from syncs.models.notices import Notice, NoticeTarget
from syncs.notices.forms import TargetForm
from syncs.notices.queueing import send_tests


@admin.register(NoticeTarget)
class NoticeTargetAdmin(RecordAdmin[NoticeTarget]):
    form = TargetForm
    list_display = ["name", "kind", "when", "enabled", "last_notice"]
    list_filter = ["kind", "when", "enabled"]
    search_fields = ["name"]
    actions = ["send_test"]
    form_actions = {"send_test": "Save and send a test"}

    def get_queryset(self, request: HttpRequest) -> QuerySet[NoticeTarget]:
        notices = Notice.objects.filter(target_id=OuterRef("pk"))
        return with_last_run(super().get_queryset(request), notices)

    def get_fields(self, request: HttpRequest, obj: NoticeTarget | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return self.list_display
        return super().get_fields(request, obj)

    def save_model(self, request: HttpRequest, obj: NoticeTarget, form: Any, change: bool) -> None:
        obj.portal_url = request.build_absolute_uri(reverse("home")).rstrip("/")
        super().save_model(request, obj, form, change)

    @admin.display
    def last_notice(self, target: NoticeTarget) -> str | None:
        return last_run_link(target)

    @admin.action(description="Send a test", permissions=["change"])
    def send_test(self, request: HttpRequest, targets: QuerySet[NoticeTarget]) -> HttpResponse:
        return submit_and_redirect(request, lambda caller: send_tests(targets, caller))
