"""Keys that the portal makes for itself when the environment gives none."""

import base64
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def new_key() -> str:
    """32 random bytes in the form that Fernet takes."""
    return base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()


def stored_key(path: Path) -> str:
    """The key in `path`, made on first use with mode 600."""
    if not path.exists():
        # Linked into place whole, so that racing processes all end up with the same key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(new_key(), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
