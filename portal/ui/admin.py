"""The base of every admin that edits records."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import NestedObjects, unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html

from portal.audit.changes import one_change, record_changes
from portal.audit.models import AuditEntry
from portal.audit.snapshots import owner_of
from portal.history.paging import Cursor
from portal.ui.forms import Record


class RecordAdmin(admin.ModelAdmin[Record]):
    """Its form is a RecordForm. Its history is the audit trail, in place of Django's log."""

    form_actions: dict[str, str] = {}  # actions that the form offers after saving, with labels

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST":
            return super().changeform_view(request, *args, **kwargs)
        with one_change():
            return super().changeform_view(request, *args, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: Any, *args: Any, **more: Any
    ) -> Any:
        if context["original"] and request.method == "POST":  # the form's edits are not saved
            stored = self.get_object(request, context["object_id"])
            context |= {"original": stored, "subtitle": str(stored)}
        allowed = self.get_actions(request)
        context["form_actions"] = {k: v for k, v in self.form_actions.items() if k in allowed}
        return super().render_change_form(request, context, *args, **more)

    def response_add(self, request: HttpRequest, obj: Record, *args: Any, **kwargs: Any) -> Any:
        return self._act(request, obj) or super().response_add(request, obj, *args, **kwargs)

    def response_change(self, request: HttpRequest, obj: Record) -> HttpResponse:
        return self._act(request, obj) or super().response_change(request, obj)

    def _act(self, request: HttpRequest, obj: Record) -> Any:
        if (name := request.POST.get("_action", "")) not in self.form_actions:
            return None
        action = self.get_actions(request).get(name)
        return action and action[0](self, request, self.model._default_manager.filter(pk=obj.pk))

    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        record_changes()

    log_change = log_deletions = log_addition

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        if not (record := self.get_object(request, unquote(object_id))):
            raise Http404
        if not self.has_view_or_change_permission(request, record):
            raise PermissionDenied
        entries = AuditEntry.history_of(self.history_subjects(record))
        if not request.user.has_perm("audit.view_auditentry"):  # the rest may not be theirs to see
            entries = entries.filter(kind=AuditEntry.kind_of(record))
        cursor = Cursor.of(request)
        context = {"title": f"History of {record}", "record": record, "opts": self.opts}
        context |= cursor.context(list(cursor.by_time(entries)[: cursor.limit]))
        return render(request, "audit/history.html", context)

    def history_subjects(self, record: Record) -> list[Model]:
        """The records that this one's form edits."""
        return [record]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *found, protected = super().get_deleted_objects(objs, request)
        return *found, (_users_of(objs) if protected else []) + self.obstacles(list(objs))

    def obstacles(self, records: list[Record]) -> list[str]:
        """Why these cannot be deleted, apart from other records that use them."""
        return []

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Record]) -> None:
        with one_change():
            super().delete_queryset(request, queryset)


def _users_of(records: Any) -> list[str]:
    collector = NestedObjects(using="default")
    collector.collect(records)
    lines = []
    for user in sorted({owner_of(each) for each in collector.protected}, key=str):
        meta, name = user._meta, str(user)
        if admin.site.is_registered(meta.model):
            url = reverse(f"admin:{meta.app_label}_{meta.model_name}_change", args=[user.pk])
            name = format_html('<a href="{}">{}</a>', url, user)
        lines.append(format_html("The {} {} uses it. Change that first.", meta.verbose_name, name))
    return list(lines)
