"""Django looks for an app's models here."""

from portal.accounts.identities import Identity, ServiceAccount
from portal.accounts.tokens import ApiToken
from portal.encryption import KeyCheck
from portal.ui.repeats import SentForm

__all__ = ["ApiToken", "Identity", "KeyCheck", "SentForm", "ServiceAccount"]
