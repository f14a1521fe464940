from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from portal.jobs.pages import follow
from portal.templatetags.portal import badge
from syncs.notices.announcing import send_tests
from syncs.notices.forms import TargetForm
from syncs.notices.models import Notice, NoticeTarget


@admin.register(NoticeTarget)
class NoticeTargetAdmin(admin.ModelAdmin[NoticeTarget]):
    form = TargetForm
    list_display = ["name", "kind", "when", "enabled", "last_notice"]
    list_filter = ["kind", "when", "enabled"]
    search_fields = ["name"]
    actions = ["send_test"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[NoticeTarget]:
        last = Notice.objects.filter(target_id=OuterRef("pk")).order_by("-pk")[:1]
        targets = super().get_queryset(request)
        return targets.annotate(
            last_id=Subquery(last.values("pk")), last_status=Subquery(last.values("status"))
        )

    def get_fields(self, request: HttpRequest, obj: NoticeTarget | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return self.list_display
        return super().get_fields(request, obj)

    def save_model(self, request: HttpRequest, obj: NoticeTarget, form: Any, change: bool) -> None:
        obj.portal_url = request.build_absolute_uri(reverse("home")).rstrip("/")
        super().save_model(request, obj, form, change)

    @admin.display
    def last_notice(self, target: Any) -> str | None:
        if not target.last_id:
            return None
        url = reverse("run", args=[target.last_id])
        return format_html('<a href="{}">{}</a>', url, badge(target.last_status))

    @admin.action(description="Send a test", permissions=["change"])
    def send_test(self, request: HttpRequest, targets: QuerySet[NoticeTarget]) -> HttpResponse:
        return follow(request, lambda caller: send_tests(targets, caller))
