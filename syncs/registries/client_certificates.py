"""The part of a registry's form that takes a client certificate and its key, for mutual TLS."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from portal.encryption import decrypt
from portal.ui.forms import SecretField
from syncs.models import Registry
from syncs.validation import tool_errors
from tool.http.trust import client_identity
from tool.oci.reference import LAYOUT

FIELDS = ("client_certificate", "client_key")


class _EmptyTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class KeyField(SecretField):
    """A secret of several lines."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        attributes = {"autocomplete": "off", "spellcheck": "false", "class": "vLargeTextField"}
        self.widget = _EmptyTextarea(attributes)


def key_to_store(stored: Registry, data: dict[str, Any]) -> str:
    """The key that goes with the form's certificate. A stored one stays with its host."""
    certificate, key = data["client_certificate"], "\n".join(data["client_key"].splitlines())
    if not (certificate or key.strip()):
        return ""
    if data["plain_http"] or data["host"].startswith(LAYOUT):
        raise ValidationError({"client_certificate": "A client certificate needs TLS."})
    if not key.strip() and stored.encrypted_client_key:
        if data["host"] != stored.host:
            raise ValidationError({"client_key": "Enter the key again for another host."})
        key = decrypt(stored.encrypted_client_key)
    with tool_errors({name: name for name in FIELDS}):
        client_identity(certificate, key)
    return key
