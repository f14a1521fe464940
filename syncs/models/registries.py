import hashlib
from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import (
    MaxValueValidator,
    MinValueValidator,
    ProhibitNullCharactersValidator,
    RegexValidator,
)
from django.db import models, transaction
from django.db.models.functions import Lower
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils import timezone

from portal.encryption import CiphertextField, decrypt, encrypt
from syncs import cron
from syncs.models.credentials import PLAIN_HTTP, SYSTEM_ROOTS, UNVERIFIED, Credential
from syncs.validation import validate_ca_bundle, validate_size
from tool.oci.reference import LAYOUT


class Region(models.Model):
    name = models.CharField(
        max_length=60,
        validators=[
            RegexValidator(r"^\w[\w .-]*\Z", "Use letters, digits, spaces, '.', '_' and '-'.")
        ],
        help_text="The name that people use, such as east or cn-shanghai.",
    )
    description = models.CharField(max_length=200, blank=True)
    source_only = models.BooleanField(default=False, help_text="Nothing is ever copied to it.")
    immutable_tags = models.BooleanField(
        default=False, help_text="A tag is never moved, except to restore its recorded digest."
    )
    signed_by = models.TextField(
        blank=True,
        help_text="Public keys in PEM form, such as cosign.pub. An image is written only if one "
        "of them has signed it. Empty: signatures are not checked.",
    )
    approval = models.BooleanField(
        default=False,
        help_text="A sync that changes anything here waits for a second person: an administrator, "
        "or a member of a team that approves this region.",
    )
    verify_schedule = models.CharField(
        max_length=200,
        blank=True,
        default="0 3 * * *",
        help_text="When it is compared with the inventory: a cron line in the site's time zone. "
        "Empty: only when asked.",
    )
    verify_due = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="one_region_a_name",
                violation_error_message="There is already a region of that name.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        same = Region.objects.filter(pk=self.pk, verify_schedule=self.verify_schedule)
        due = same.values_list("verify_due", flat=True).first()
        self.verify_due = due or self.verification_after(timezone.now())
        super().save(*args, **kwargs)

    def verification_after(self, moment: datetime) -> datetime | None:
        return cron.next_time(self.verify_schedule, settings.TIME_ZONE, moment)

    @classmethod
    def named(cls, name: str) -> "Region":
        ProhibitNullCharactersValidator()(name)
        if region := cls.objects.filter(name__iexact=name.strip()).first():
            return region
        known = ", ".join(cls.objects.values_list("name", flat=True)[:30]) or "none yet"
        raise ValidationError(f"There is no region named {name[:60]!r}. Regions: {known}.")

    def default_registry(self) -> "Registry":
        if registry := self.registries.filter(is_default=True).first():
            return registry
        if self.registries.exists():
            raise ValidationError(f"Region {self} has no default registry. Mark one.")
        raise ValidationError(f"Region {self} has no registry yet.")


class Registry(models.Model):
    region = models.ForeignKey(Region, models.CASCADE, related_name="registries")
    host = models.CharField(
        max_length=300,
        unique=True,
        help_text="Such as registry.example.com:5000; a pasted URL is fine. "
        "oci:NAME is an OCI layout directory inside the data directory.",
    )
    is_default = models.BooleanField(
        "default for its region",
        default=False,
        help_text="Where the region's releases are read and written. Its first registry is.",
    )
    credential = models.OneToOneField(
        Credential,
        models.PROTECT,
        null=True,
        blank=True,
        help_text="Leave empty to enter a user name and password below, or to be anonymous.",
    )
    ca_bundle = models.TextField(
        "CA bundle",
        blank=True,
        validators=[validate_ca_bundle],
        help_text="Certificates in PEM form, if a private authority signed the registry's.",
    )
    client_certificate = models.TextField(
        blank=True,
        validators=[validate_ca_bundle],
        help_text="In PEM form, if the registry asks for one (mutual TLS).",
    )
    encrypted_client_key = CiphertextField("client key")
    plain_http = models.BooleanField(
        "plain HTTP", default=False, help_text="No TLS: passwords and images travel in the clear."
    )
    skip_verify = models.BooleanField(
        "skip TLS verification",
        default=False,
        help_text="Accept any certificate. A CA bundle is the safer way.",
    )
    bandwidth = models.CharField(
        max_length=20,
        blank=True,
        validators=[validate_size],
        help_text="The most that one run moves in a second, such as 20 MB. Empty: no limit.",
    )
    connections = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
        help_text="The most that one run opens at once. Empty: the tool's default.",
    )
    chunk_size = models.CharField(
        max_length=20,
        blank=True,
        validators=[validate_size],
        help_text="Upload in pieces of this size, for a proxy that caps request bodies.",
    )
    webhook_secret = CiphertextField("secret for push events")

    class Meta:
        ordering = ["region__name", "host"]
        verbose_name_plural = "registries"

    def __str__(self) -> str:
        return f"{self.region} · {self.host}"

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        """A region's only registry is its default, and it never has two."""
        region = Region.objects.select_for_update().get(pk=self.region_id)
        others = region.registries.exclude(pk=self.pk)
        self.is_default = self.is_default or not others.exists()
        for other in others.filter(is_default=True) if self.is_default else ():
            other.is_default = False
            models.Model.save(other)
        super().save(*args, **kwargs)

    @property
    def trust(self) -> str:
        if self.plain_http:
            return PLAIN_HTTP
        if self.skip_verify:
            return UNVERIFIED
        bundle = "".join(self.ca_bundle.split())
        return hashlib.sha256(bundle.encode()).hexdigest() if bundle else SYSTEM_ROOTS

    @property
    def connection_key(self) -> str:
        """Changes with all that decides whether a connection works. It gives no secret away."""
        account = self.credential and self.credential.connection_key
        parts = self.host, self.trust, account, self.client_certificate, self.encrypted_client_key
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def enter_client_key(self, key: str) -> None:
        if key != (self.encrypted_client_key and decrypt(self.encrypted_client_key)):
            self.encrypted_client_key = key and encrypt(key)

    def enter_webhook_secret(self, secret: str) -> None:
        """The same secret keeps its ciphertext, so that entering it again is no change."""
        if not self.webhook_secret or decrypt(self.webhook_secret) != secret:
            self.webhook_secret = encrypt(secret)

    def tool_settings(self) -> dict[str, Any]:
        """Its entry in a job, secret included."""
        entry: dict[str, Any] = {"bandwidth": self.bandwidth, "connections": self.connections}
        if self.host.startswith(LAYOUT):
            directory = settings.DATA_DIR / "layouts" / self.host.removeprefix(LAYOUT)
            return entry | {"directory": str(directory)}
        if self.credential:
            if refusal := self.credential.refusal(self.host, self.trust):
                raise ValidationError(f"{refusal} Enter its password again.")
            entry |= self.credential.reveal()
        if self.client_certificate:
            if not self.encrypted_client_key:  # erased with a lost encryption key
                raise ValidationError(f"The client certificate of {self} has no key. Enter it.")
            entry["client_certificate"] = self.client_certificate
            entry["client_key"] = decrypt(self.encrypted_client_key)
        connection = ("ca_bundle", "plain_http", "skip_verify", "chunk_size")
        return entry | {name: getattr(self, name) for name in connection}


class LastEvent(models.Model):
    """The latest call of a registry's webhook that had the right secret."""

    registry = models.OneToOneField(Registry, models.CASCADE, primary_key=True)
    at = models.DateTimeField(auto_now=True)
    summary = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.summary


class Inspection(models.Model):
    """What the latest connection test of a registry found."""

    registry = models.OneToOneField(Registry, models.CASCADE, primary_key=True)
    at = models.DateTimeField(auto_now=True)
    result = models.CharField(max_length=20)
    message = models.TextField()
    releases = models.JSONField(default=dict, help_text="Each product's versions.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.result


@receiver(pre_save, sender=Registry)
@receiver(pre_save, sender=Credential)
def forget_outdated_test(instance: Registry | Credential, **kwargs: Any) -> None:
    """A connection test's result goes when the settings that it was for change."""
    stored = type(instance)._default_manager.filter(pk=instance.pk).first()
    if stored and stored.connection_key != instance.connection_key:
        owner = "registry" if isinstance(instance, Registry) else "registry__credential"
        Inspection.objects.filter(**{owner: instance.pk}).delete()
