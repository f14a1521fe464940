from django import forms
from django.db.models import Q

from portal.audit.models import AuditEntry, SignIn, Subject
from portal.history.filters import ListFilter, NameField, OneOf


class AuditFilter(ListFilter[AuditEntry]):
    model = AuditEntry
    columns = {"actor": "actor", "action": "action", "kind": "kind"}

    actor = NameField(AuditEntry, "actor", label="Person")
    action = NameField(AuditEntry, "action")
    kind = NameField(AuditEntry, "kind")
    subject = forms.CharField(
        label="Name",
        required=False,
        max_length=1000,
        widget=forms.TextInput({"placeholder": "Or part of one"}),
    )

    def limits(self, time_field: str = "") -> Q:
        """A run is found by its number; anything else by a part of any name that it has had."""
        limits = super().limits(time_field)
        if not (text := self.cleaned_data["subject"].lower()):
            return limits
        subjects = Subject.objects.filter(names__contains=text)
        linked = AuditEntry.about.through.objects.filter(subject__in=subjects).values("auditentry")
        run = AuditEntry.objects.filter(subject_key__in=[text, f"run {text.lstrip('#')}"])
        return limits & Q(pk__in=linked.union(run.values("pk"), all=True))


class SignInFilter(ListFilter[SignIn]):
    model = SignIn
    columns = {"address": "address", "username": "username", "outcome": "outcome"}

    username = NameField(SignIn, "username", label="User")
    outcome = OneOf(SignIn.Outcome)
    address = forms.CharField(required=False, max_length=45)

    def clean_address(self) -> str:
        return str(self.cleaned_data["address"]).lower()
