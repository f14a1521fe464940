"""Django looks for an app's models here."""

from portal.accounts.tokens import ApiToken
from portal.encryption import KeyCheck

__all__ = ["ApiToken", "KeyCheck"]
