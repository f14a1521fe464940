from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from portal.accounts.forms import LOCKED_OUT, NewUserForm, UserForm
from portal.accounts.identities import ServiceAccount, kind_of
from portal.accounts.roles import ADMINISTRATOR
from portal.templatetags.portal import moment
from portal.ui.admin import RecordAdmin
from portal.ui.admin_filters import titled

admin.site.unregister([Group, User])  # the roles are fixed: portal/accounts/roles.py


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], RecordAdmin[User]):
    form = UserForm
    add_form = NewUserForm
    list_display = ["username", "full_name", "kind", "roles", "is_active", "last_sign_in"]
    list_filter = [("groups", titled("role")), "is_active"]
    filter_horizontal = ()
    show_facets = admin.ShowFacets.NEVER
    fieldsets = [
        (None, {"fields": ["username", "kind", "password_link", "groups", "is_active"]}),
        ("Person", {"fields": ["first_name", "last_name", "email"]}),
    ]
    add_fieldsets = [
        (
            None,
            {
                "fields": [
                    "username",
                    "is_service_account",
                    "groups",
                    "usable_password",
                    "password1",
                    "password2",
                ]
            },
        ),
    ]
    readonly_fields = ["kind", "password_link"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        users = super().get_queryset(request).select_related("service_account", "identity")
        return users.prefetch_related("groups")

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if form.cleaned_data.get("is_service_account"):
            ServiceAccount.objects.create(user=obj)

    def get_form(
        self, request: HttpRequest, obj: User | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        form: Any = super().get_form(request, obj, **kwargs)  # a new class for each request
        form.editor = request.user
        return form

    def user_change_password(
        self, request: HttpRequest, id: str, form_url: str = ""
    ) -> HttpResponse:
        disables = request.POST.get("usable_password") == "false"
        if disables and self.get_object(request, id) == request.user:
            messages.error(request, LOCKED_OUT)
            return redirect(request.path)
        return super().user_change_password(request, id, form_url)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    @admin.display(description="password")
    def password_link(self, user: User) -> str:
        """In place of Django's own field, which shows part of the hash."""
        if kind_of(user) != "password":
            return "None"
        return format_html(
            '<a href="{}">Set a new one</a>',
            reverse("admin:auth_user_password_change", args=[user.pk]),
        )

    @admin.display
    def kind(self, user: User) -> str:
        return kind_of(user).capitalize()

    @admin.display(description="last sign-in", ordering="last_login")
    def last_sign_in(self, user: User) -> str | None:
        return moment(user.last_login) or None

    @admin.display(description="name")
    def full_name(self, user: User) -> str:
        return user.get_full_name()

    @admin.display
    def roles(self, user: User) -> str:
        names = {role.name for role in user.groups.all()}
        return ", ".join(sorted(names | {ADMINISTRATOR} if user.is_superuser else names))
