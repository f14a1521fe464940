from django import forms

from portal.audit.models import AuditEntry, SignIn
from portal.history.filters import ListFilter, NameField, OneOf


class AuditFilter(ListFilter[AuditEntry]):
    model = AuditEntry
    columns = {"subject": "subject_key", "actor": "actor", "action": "action", "kind": "kind"}

    actor = NameField(AuditEntry, "actor", label="Person")
    action = NameField(AuditEntry, "action")
    kind = NameField(AuditEntry, "kind")
    subject = forms.CharField(label="Name", required=False, max_length=1000)

    def clean_subject(self) -> str:
        return str(self.cleaned_data["subject"]).lower()[: AuditEntry.SUBJECT_KEY_LENGTH]


class SignInFilter(ListFilter[SignIn]):
    model = SignIn
    columns = {"address": "address", "username": "username", "outcome": "outcome"}

    username = NameField(SignIn, "username", label="User")
    outcome = OneOf(SignIn.Outcome)
    address = forms.CharField(required=False, max_length=45)

    def clean_address(self) -> str:
        return str(self.cleaned_data["address"]).lower()
