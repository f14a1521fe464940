"""One entry of `auth`: an account, and how to reach its registry."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tool.config import files
from tool.config.variables import expand_whole
from tool.errors import ConfigError
from tool.protocol.fields import Fields
from tool.protocol.spec import RegistrySettings

_SECRETS = ("username", "password", "identity_token")
PEM_FILES = {
    "ca_file": "ca_bundle",
    "client_certificate_file": "client_certificate",
    "client_key_file": "client_key",
}
_KEYS = (*(key for key in RegistrySettings._fields if key != "directory"), *PEM_FILES)

Warn = Callable[[str], None]


def read_registry(
    entry: Any, file: str | os.PathLike[str], expand: bool, warn: Warn
) -> dict[str, Any]:
    """Returns the entry as a registry's settings in a job."""
    entry = known_keys(entry, _KEYS, warn)
    fields = Fields(entry, "A registry", _KEYS)
    given = {key: value for key, value in (entry or {}).items() if key not in PEM_FILES}
    if expand:
        given |= {key: expand_whole(fields.text(key)) for key in _SECRETS if key in given}
    for key, setting in PEM_FILES.items():
        if name := fields.text(key):
            given[setting] = files.read_text(Path(file).parent / name)
    settings = RegistrySettings.parse(given)._asdict()
    return {key: settings[key] for key in given}


def known_keys(data: Any, known: Sequence[str], warn: Warn) -> Any:
    """Reads keys as image-syncer does: in any letter case, and skipping those it does not know.

    A near miss of a key that is absent is kept, so that it is refused as a typing mistake.
    """
    if not isinstance(data, dict):
        return data
    spellings = {key.replace("_", ""): key for key in known}
    lowered = {key.strip().lower(): value for key, value in data.items()}
    named = {spellings.get(key, key): value for key, value in lowered.items()}
    if len(named) < len(data):
        raise ConfigError("A key is there twice, in two spellings. Keep one.")
    absent = [key for key in known if key not in named]
    for key in [key for key in named if key not in known and not _is_near(key, absent)]:
        # What is not a plain word may be a key and its password, with the space left out.
        name = f"The key {key!r}" if re.fullmatch(r"[\w.-]{1,40}", key) else "A key"
        warn(f"{name} is not known, and was skipped.")
        del named[key]
    return named


def _is_near(key: str, known: Sequence[str]) -> bool:
    from difflib import get_close_matches

    is_short_for = len(key) > 3 and any(name.startswith(key) for name in known)
    return is_short_for or bool(get_close_matches(key[:100], known, cutoff=0.75))
