"""The only ways in for a secret. No edit here can send a stored one anywhere new."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from portal.ui.forms import RecordForm, SecretField
from syncs.cron import clean_cron
from syncs.models import Credential, Region, Registry
from syncs.models.credentials import SYSTEM_ROOTS
from syncs.registries import defaults
from syncs.registries.client_certificates import KeyField, key_to_store
from syncs.registries.fields import HostField
from syncs.validation import clean_public_keys
from tool.oci.reference import LAYOUT

RULES = ("source_only", "immutable_tags", "approval", "signed_by")


class RegionForm(RecordForm[Region]):
    class Meta:
        model = Region
        fields = ["name", "description", "verify_schedule", *RULES]

    def clean_signed_by(self) -> str:
        return clean_public_keys(self.cleaned_data["signed_by"])

    def clean_verify_schedule(self) -> str:
        return clean_cron(self.cleaned_data["verify_schedule"])


class CredentialForm(RecordForm[Credential]):
    password = SecretField(
        label="Password or token",
        help_text="Stored encrypted and never shown again. Leave empty to keep the stored one.",
    )

    class Meta:
        model = Credential
        fields = ["name", "host", "username", "password", "helper"]
        field_classes = {"host": HostField}

    def clean(self) -> None:
        super().clean()
        data, stored = self.cleaned_data, self.instance
        if self.errors:
            return
        if data["helper"]:
            if data["password"]:
                raise ValidationError({"helper": "Give a password or a helper, not both."})
        elif not data["username"]:
            raise ValidationError({"username": "Give a user name, or a credential helper."})
        elif not data["password"] and not stored.secret:
            raise ValidationError({"password": "Enter the password."})
        elif not data["password"] and data["host"] != stored.host:
            raise ValidationError({"password": "Enter the password again for another host."})
        user = Registry.objects.filter(credential=stored.pk).first() if stored.pk else None
        if user and user.host != data["host"]:
            raise ValidationError({"host": f"Registry {user.host} uses it: change the host there."})

    def save(self, commit: bool = True) -> Credential:
        if password := self.cleaned_data["password"]:
            registry = Registry.objects.filter(host=self.instance.host).first()
            self.instance.enter_secret(password, registry.trust if registry else SYSTEM_ROOTS)
        elif self.instance.helper:
            self.instance.secret = ""
        return super().save(commit)


class RegistryForm(RecordForm[Registry]):
    username = forms.CharField(
        label="User name",
        required=False,
        max_length=300,
        widget=forms.TextInput({"autocomplete": "off", "class": "vTextField"}),
    )
    password = SecretField(
        label="Password or token",
        help_text="Stored encrypted in the credential, and never shown again. "
        "A change of host, or to weaker TLS, takes entering it again.",
    )
    events_secret = SecretField(
        label="Secret for push events",
        help_text="Make one with: openssl rand -hex 24. Stored encrypted and never shown again. "
        "Leave empty to keep the stored one.",
    )
    just_entered: int | None = None  # a credential whose password this person has just typed
    client_key = KeyField(
        help_text="In PEM form, with no passphrase. Stored encrypted, and never shown again. "
        "Leave empty to keep the stored one.",
    )

    class Meta:
        model = Registry
        fields = [
            *("region", "host", "is_default", "credential", "username", "password"),
            *("ca_bundle", "plain_http", "skip_verify", "bandwidth", "connections", "chunk_size"),
            *("client_certificate", "client_key"),
        ]
        field_classes = {"host": HostField}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored = Registry.objects.filter(pk=self.instance.pk).first()
        if credential := self.instance.credential:
            self.initial["username"] = credential.username

    def consequences(self) -> dict[str, str]:
        return defaults.consequences(self.stored, self.instance)

    def clean_events_secret(self) -> str:
        secret: str = self.cleaned_data["events_secret"].strip()
        if not (secret.isascii() and secret.isprintable()):
            raise ValidationError("It travels in a header, so use printable ASCII characters.")
        return secret

    def clean_ca_bundle(self) -> str:
        return _tidy_pem(self.cleaned_data["ca_bundle"])

    def clean_client_certificate(self) -> str:
        return _tidy_pem(self.cleaned_data["client_certificate"])

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if self.errors:
            return
        self._check_default(data)
        if str(self["host"].data).strip().lower().startswith("http://"):
            data["plain_http"] |= not (data["skip_verify"] or data["ca_bundle"])
        if data["plain_http"] and (data["skip_verify"] or data["ca_bundle"]):
            raise ValidationError({"plain_http": "Plain HTTP has no certificate to check or skip."})
        if data["host"].startswith(LAYOUT) and (data["credential"] or data["password"]):
            raise ValidationError({"credential": "An OCI layout takes no credential."})
        self._check_sign_in(data, data["credential"])
        data["client_key"] = key_to_store(self.instance, data)

    def _check_default(self, data: dict[str, Any]) -> None:
        if not (stored := self.stored):
            return
        moves = stored.region != data["region"]
        if (moves or not data["is_default"]) and (needed := defaults.needed_defaults([stored])):
            raise ValidationError({"region" if moves else "is_default": needed})

    def _check_sign_in(self, data: dict[str, Any], credential: Credential | None) -> None:
        known_name = credential.username if credential else ""
        left_over = "credential" in self.changed_data and "username" not in self.changed_data
        if left_over and (credential or not data["password"]):
            data["username"] = ""  # it is the former credential's
        if credential and (credential.pk, credential.host) == (self.just_entered, data["host"]):
            data["password"] = data["password"] or credential.reveal().get("password", "")
        if data["password"]:
            if not (data["username"] or known_name):
                raise ValidationError({"username": "Give the user name for this password."})
            return
        if data["username"] not in ("", known_name):
            raise ValidationError({"password": "Enter the password for this user."})
        edited = Registry(
            **{n: data[n] for n in ("host", "ca_bundle", "plain_http", "skip_verify")}
        )
        if credential and (refusal := credential.refusal(edited.host, edited.trust)):
            raise ValidationError({"password": f"{refusal} Enter the password again to use it."})

    def save(self, commit: bool = True) -> Registry:
        registry, data = self.instance, self.cleaned_data
        registry.enter_client_key(data["client_key"])
        if data["events_secret"]:
            registry.enter_webhook_secret(data["events_secret"])
        if data["password"]:
            credential = registry.credential or Credential(name=_free_name(registry.host))
            credential.host = registry.host
            credential.username = data["username"] or credential.username
            credential.enter_secret(data["password"], registry.trust)
            credential.save()
            registry.credential = credential
        return super().save(commit)


def _tidy_pem(text: str) -> str:
    return "\n".join(text.lstrip("\ufeff").splitlines())


def _free_name(host: str) -> str:
    taken = set(Credential.objects.filter(name__startswith=host).values_list("name", flat=True))
    names = (host, *(f"{host} ({number})" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
