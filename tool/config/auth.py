"""One entry of `auth`: an account, and how to reach its registry."""

import os
from pathlib import Path
from typing import Any

from tool.config import files
from tool.config.variables import expand_whole
from tool.errors import ConfigError
from tool.protocol.fields import Fields
from tool.protocol.spec import RegistrySettings

_SECRETS = ("username", "password", "identity_token")
_KEYS = (*(key for key in RegistrySettings._fields if key != "directory"), "ca_file")


def read_registry(entry: object, file: str | os.PathLike[str], expand: bool) -> dict[str, Any]:
    """Returns the entry as a registry's settings in a job."""
    entry = with_lower_keys(entry)
    fields = Fields(entry, "A registry", _KEYS)
    given = {key: value for key, value in (entry or {}).items() if key != "ca_file"}
    if expand:
        given |= {key: expand_whole(fields.text(key)) for key in _SECRETS if key in given}
    if ca_file := fields.text("ca_file"):
        given["ca_bundle"] = files.read_text(Path(file).parent / ca_file)
    settings = RegistrySettings.parse(given)._asdict()
    return {key: settings[key] for key in given}


def with_lower_keys(data: Any) -> Any:
    """Lowercases the keys, because image-syncer reads "Username" as "username"."""
    if not isinstance(data, dict):
        return data
    lowered = {key.strip().lower(): value for key, value in data.items()}
    if len(lowered) < len(data):
        raise ConfigError("A key is there twice, in two spellings. Keep one.")
    return lowered
