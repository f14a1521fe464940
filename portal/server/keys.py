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
    """The key in `path`, made on first use."""
    if not path.exists():
        # Linked into place whole, so that racing processes all end up with the same key.
        draft = _draft(path, new_key())
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    return path.read_text().strip()


def replace_key(path: Path, key: str) -> None:
    _draft(path, key).replace(path)


def _draft(beside: Path, key: str) -> Path:
    with tempfile.NamedTemporaryFile("w", dir=beside.parent, delete=False) as file:  # mode 600
        print(key, file=file, flush=True)
        os.fsync(file.fileno())
    return Path(file.name)
