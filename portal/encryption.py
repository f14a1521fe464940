"""Secrets at rest."""

from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import models


class WrongKey(Exception):
    def __init__(self) -> None:
        super().__init__(
            "This host's encryption key is not the one that the stored secrets were encrypted "
            "with. Set TRANSSHIP_ENCRYPTION_KEY to that key."
        )


class CiphertextField(models.TextField):
    """Holds what `encrypt` returns. It is in no form, and a change of key finds it by its type."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"blank": True, "editable": False, **kwargs})


def encrypt(secret: str, key: str = "") -> str:
    return Fernet(key or settings.ENCRYPTION_KEY).encrypt(secret.encode()).decode()


def decrypt(ciphertext: str) -> str:
    try:
        return Fernet(settings.ENCRYPTION_KEY).decrypt(ciphertext).decode()
    except InvalidToken:
        raise WrongKey from None
