from typing import Any

from django import forms
from django.contrib.auth.forms import AdminUserCreationForm, AuthenticationForm, UserChangeForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.utils.html import format_html

from portal.accounts.roles import ADMINISTRATOR, DESCRIPTIONS
from portal.accounts.tokens import ApiToken
from portal.ui.forms import RecordForm

LOCKED_OUT = "You would lock yourself out. Ask another administrator."


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "Wrong user name or password.",
    }

    def clean_username(self) -> str:
        """Letter case does not matter, unless two users differ in nothing else."""
        typed: str = self.cleaned_data["username"]
        names = User.objects.filter(username__iexact=typed).values_list("username", flat=True)
        return names[0] if len(names) == 1 else typed if typed in names else typed.lower()


class TokenForm(forms.Form):
    name = forms.CharField(
        max_length=100, widget=forms.TextInput({"placeholder": "What will use it"})
    )
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[*((days, f"In {days} days") for days in (7, 30, 90, 365)), ("", "Never")],
        coerce=int,
        empty_value=None,
        initial=90,
        required=False,
    )

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.user = user
        accounts = User.objects.filter(service_account__isnull=False, is_active=True)
        if user.has_perm("auth.change_user") and accounts.exists():
            self.fields["user"] = forms.ModelChoiceField(
                accounts.order_by("username"), label="For", required=False, empty_label="Me"
            )

    def clean(self) -> None:
        data = self.cleaned_data
        data["user"] = data.get("user") or self.user
        if ApiToken.objects.filter(user=data["user"], name=data.get("name")):  # as after a reload
            has = "You already have" if data["user"] == self.user else f"{data['user']} already has"
            message = f"{has} a token of that name. If you did not copy it, revoke it below."
            self.add_error("name", message)


class RoleBoxes(forms.CheckboxSelectMultiple):
    class Media:
        css = {"all": ["transship/history.css"]}


class RolesField(forms.ModelMultipleChoiceField[Group]):
    def __init__(self) -> None:
        roles = Group.objects.order_by("pk")
        super().__init__(
            roles,
            label="Roles",
            required=False,
            widget=RoleBoxes({"class": "roles"}),
            help_text="A role applies to the whole site. A member of a team needs none.",
        )

    def label_from_instance(self, obj: Group) -> str:
        return format_html("{} <small>{}</small>", obj.name, DESCRIPTIONS.get(obj.name, ""))


class NewUserForm(RecordForm[User], AdminUserCreationForm[User]):
    groups = RolesField()
    is_service_account = forms.BooleanField(
        label="Service account",
        required=False,
        help_text="For a pipeline. It holds API tokens, and cannot sign in or approve.",
    )

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("is_service_account"):
            self.cleaned_data["usable_password"] = "false"
        return super().clean() or self.cleaned_data


class UserForm(RecordForm[User], UserChangeForm[User]):
    groups = RolesField()
    password = None  # type: ignore[assignment]
    editor: User

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.is_superuser:  # as `createsuperuser` makes them, with no role
            roles = [*self.initial.get("groups", []), Group.objects.get(name=ADMINISTRATOR)]
            self.initial["groups"] = list(dict.fromkeys(roles))

    def clean_username(self) -> str:
        """Signing in ignores letter case, so names must differ by more."""
        name: str = self.cleaned_data["username"]
        others = User.objects.filter(username__iexact=name).exclude(pk=self.instance.pk)
        if name != self.instance.username and others.exists():
            raise self.instance.unique_error_message(User, ["username"])
        return name

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "groups" in data:
            administers = data["groups"].filter(name=ADMINISTRATOR).exists()
            if self.instance == self.editor and not (administers and data["is_active"]):
                raise ValidationError(LOCKED_OUT)
            self.instance.is_superuser &= administers
        return super().clean() or data
