"""The only way in for a target's URL and secret. No error here repeats either."""

import warnings
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError

from portal.encryption import encrypt
from portal.ui.forms import RecordForm, SecretField
from syncs.models.notices import NoticeTarget
from syncs.notices.signing import PREFIX, key_of

LEAST_KEY_BYTES = 16


class TargetForm(RecordForm[NoticeTarget]):
    new_url = SecretField(
        label="URL",
        help_text="A webhook's https://… address, or an Apprise URL such as slack://… or "
        "mailtos://…. Stored encrypted and never shown again. Leave empty to keep the stored one.",
    )
    new_secret = SecretField(
        label="Signing secret",
        help_text="Webhooks only. Make one with: echo whsec_$(openssl rand -base64 32). "
        "Never shown again; a change of URL takes entering it again.",
    )

    class Meta:
        model = NoticeTarget
        fields = [
            "name",
            "kind",
            "new_url",
            "new_secret",
            "when",
            "drift",
            "approvals",
            "teams",
            "regions",
            "enabled",
        ]
        widgets = dict.fromkeys(["teams", "regions"], forms.CheckboxSelectMultiple)

    def clean_new_url(self) -> str:
        url: str = self.cleaned_data["new_url"].strip()
        if not url.isprintable():
            raise ValidationError("Give one URL, on one line.")
        return url

    def clean_new_secret(self) -> str:
        secret: str = self.cleaned_data["new_secret"].strip()
        try:
            if secret and len(key_of(secret)) < LEAST_KEY_BYTES:
                raise ValidationError(f"Use a secret of {LEAST_KEY_BYTES} bytes or more.")
        except ValueError:
            raise ValidationError(f"What follows {PREFIX} must be base64.") from None
        return secret

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        kind, url, secret = (self.cleaned_data[name] for name in ("kind", "new_url", "new_secret"))
        if not url and not (self.instance.url and kind == self.instance.kind):
            raise ValidationError({"new_url": "Enter the URL."})
        if kind == NoticeTarget.Kind.WEBHOOK:
            if url and not _is_web_address(url):
                raise ValidationError({"new_url": "A webhook's URL reads https://host/path."})
            if url and not secret:
                raise ValidationError({"new_secret": "Enter the signing secret for this URL."})
        elif secret:
            raise ValidationError({"new_secret": "Only webhooks are signed. Leave this empty."})
        elif url and not _is_apprise_url(url):
            message = "Apprise knows no such service, or the URL lacks a part that it needs."
            raise ValidationError({"new_url": message})

    def save(self, commit: bool = True) -> NoticeTarget:
        if url := self.cleaned_data["new_url"]:
            self.instance.url, self.instance.secret = encrypt(url), ""
        if secret := self.cleaned_data["new_secret"]:
            self.instance.secret = encrypt(secret)
        return super().save(commit)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and " " not in parts.netloc and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and has_host


def _is_apprise_url(url: str) -> bool:
    warnings.filterwarnings("ignore", "'imghdr' is deprecated")  # one of its plugins imports that
    from apprise import Apprise  # only now, as it loads a hundred plugins

    try:
        return Apprise().add(url)
    except Exception:  # whose text and traceback would take the URL to the log
        return False
