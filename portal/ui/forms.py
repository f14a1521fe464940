"""What every form that edits a record shares."""

import hashlib
from typing import Any, TypeVar

from django import forms
from django.db.models import Model, QuerySet
from django.db.models.lookups import Exact
from django.template.loader import render_to_string

from portal.audit.models import AuditEntry
from portal.history.indexes import Unindexed

Record = TypeVar("Record", bound=Model)


class SecretField(forms.CharField):
    """Write-only: never filled in, by us or by the browser with the portal's own password."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"})
        super().__init__(required=False, strip=False, max_length=65536, widget=widget, **kwargs)


class RecordForm(forms.ModelForm[Record]):
    """Is not valid until its consequences are confirmed, and drops no secret in silence.

    templates/admin/change_form.html shows its part.
    """

    warnings: dict[str, str] = {}

    def consequences(self) -> dict[str, str]:
        """What saving would do to other things, by the field that causes it."""
        return {}

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound and not self.errors:
            self.warnings = self._edits_meanwhile() | self.consequences()
        for name, field in self.fields.items():
            if self.is_bound and isinstance(field, SecretField):
                self._ask_again(name)

    def is_valid(self) -> bool:
        return super().is_valid() and self.is_confirmed

    @property
    def confirmation(self) -> str:
        """Stands for these very warnings, so that a tick confirms no others."""
        return hashlib.sha256(repr(self.warnings).encode()).hexdigest()

    @property
    def is_confirmed(self) -> bool:
        return not self.warnings or self.data.get("_confirmed") == self.confirmation

    @property
    def opened_after(self) -> str:
        """The record's latest audit entry when the form was first shown."""
        if self.is_bound:
            return str(self.data.get("_opened_after", ""))
        return str(self._edits().values_list("pk", flat=True).last() or 0)

    def _edits(self) -> QuerySet[AuditEntry]:
        entries = AuditEntry.history_of([self.instance]).order_by("pk")
        kind = Exact(Unindexed("kind"), AuditEntry.kind_of(self.instance))
        return entries.filter(kind, Exact(Unindexed("action"), "change"))

    def _edits_meanwhile(self) -> dict[str, str]:
        if not (self.opened_after.isdecimal() and len(self.opened_after) < 18):
            return {}
        edits = self._edits().filter(pk__gt=self.opened_after)
        return {
            f"edit {edit.pk}": f"Since you opened this form, {edit.actor or edit.via} changed: "
            + "; ".join(f"{label} {words}" for label, words in edit.details_in_words)
            + ". Saving stores the values below instead."
            for edit in edits
        }

    def _ask_again(self, name: str) -> None:
        """A form that comes back has empty secret boxes, which would mean "keep the old one"."""
        typed = self[name].data
        lost = self.data.get(f"{name}-typed") and not self.data.get(f"{name}-without")
        if typed or lost:
            self[name].help_text = render_to_string("admin/secret_again.html", {"name": name})
        if lost and not typed and name not in self.errors:
            self.add_error(name, "Enter it again, or tick the box to go on without it.")
