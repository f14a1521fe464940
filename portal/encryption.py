"""Secrets at rest. The key setting may list several keys: the first encrypts, any decrypts."""

from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models, transaction


class WrongKey(Exception):
    def __init__(self) -> None:
        super().__init__(
            "This host's encryption key is not the one that the database's secrets are encrypted "
            "with. Set TRANSSHIP_ENCRYPTION_KEY to that key."
        )


class CiphertextField(models.TextField):
    """Holds what `encrypt` returns. It is in no form, and a change of key finds it by its type."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"blank": True, "editable": False, **kwargs})


class KeyCheck(models.Model):
    """One ciphertext, by which a host can tell that it has the right key."""

    sample = CiphertextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "Key check"


def cipher() -> MultiFernet:
    return MultiFernet([Fernet(key.strip()) for key in settings.ENCRYPTION_KEY.split(",")])


def check_key() -> None:
    sample = cipher().encrypt(b"Transship").decode()
    decrypt(KeyCheck.objects.get_or_create(pk=1, defaults={"sample": sample})[0].sample)


def encrypt(secret: str) -> str:
    check_key()  # a host that missed a rotation must not store what the others can't read
    return cipher().encrypt(secret.encode()).decode()


def decrypt(ciphertext: str) -> str:
    try:
        return cipher().decrypt(ciphertext).decode()
    except InvalidToken:
        raise WrongKey from None


@transaction.atomic
def reencrypt_all(*, forget_unreadable: bool = False) -> int:
    """Puts every secret under the first key. Returns how many were unreadable and forgotten."""
    if not forget_unreadable:
        check_key()
    KeyCheck.objects.all().delete()
    forgotten = 0
    for model in apps.get_models():
        for name in (f.name for f in model._meta.fields if isinstance(f, CiphertextField)):
            rows = model._default_manager.select_for_update().exclude(**{name: ""})
            for pk, ciphertext in list(rows.values_list("pk", name)):
                try:
                    fresh = encrypt(decrypt(ciphertext))
                except WrongKey:
                    if not forget_unreadable:
                        raise
                    fresh, forgotten = "", forgotten + 1
                rows.filter(pk=pk).update(**{name: fresh})
    check_key()
    return forgotten
