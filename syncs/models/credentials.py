from django.db import models

from portal.encryption import CiphertextField, decrypt, encrypt
from syncs.validation import validate_helper

# How a connection is protected. Anything else is the fingerprint of a CA bundle.
SYSTEM_ROOTS, UNVERIFIED, PLAIN_HTTP = "", "unverified", "plain"


class Credential(models.Model):
    """A secret is bound to the host and the TLS that it was entered for."""

    name = models.CharField(max_length=300, unique=True)
    host = models.CharField(
        max_length=300, help_text="The one registry host that it may be sent to."
    )
    username = models.CharField("user name", max_length=300, blank=True)
    secret = CiphertextField()
    trust = models.CharField(max_length=64, blank=True, editable=False)
    helper = models.CharField(
        "credential helper",
        max_length=100,
        blank=True,
        validators=[validate_helper],
        help_text="Instead of a password: a Docker credential helper on the workers' PATH, "
        "such as ecr-login for docker-credential-ecr-login.",
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def connection_key(self) -> str:
        return repr((self.username, self.secret, self.helper))

    def enter_secret(self, secret: str, trust: str) -> None:
        if not self.secret or decrypt(self.secret) != secret:
            self.secret = encrypt(secret)
        self.trust, self.helper = trust, ""

    def refusal(self, host: str, trust: str) -> str:
        """Why this may not be sent to that host over that kind of connection, or "" if it may."""
        if host != self.host:
            return f"Credential “{self}” is for {self.host}, not {host}."
        if not (self.secret or self.helper):  # erased with a lost key
            return f"Credential “{self}” has no password."
        as_strong = (
            trust in (self.trust, SYSTEM_ROOTS)
            or self.trust == PLAIN_HTTP
            or (self.trust == UNVERIFIED and trust != PLAIN_HTTP)
        )
        if self.secret and not as_strong:
            return f"Credential “{self}” was entered for other, or stronger, TLS settings."
        return ""

    def reveal(self) -> dict[str, str]:
        if self.helper:
            return {"helper": self.helper}
        return {"username": self.username, "password": decrypt(self.secret)}
