"""Accounts from Docker's config.json."""

import base64
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from tool.config import files
from tool.errors import ConfigError
from tool.oci.reference import normalize_host


class DockerConfig:
    def __init__(self) -> None:
        folder = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")  # noqa: PTH111
        self._path = Path(os.environ.get("REGISTRY_AUTH_FILE") or Path(folder, "config.json"))
        self._document = (files.load(self._path) if os.access(self._path, os.R_OK) else None) or {}

    def account(self, host: str) -> dict[str, Any]:
        """Looks in Docker's order: the registry's helper, its entry, then the default helper."""
        try:
            if helper := self._entry("credHelpers", host):
                return {"helper": helper}
            if account := _account(self._entry("auths", host) or {}):
                return account
            store = self._document.get("credsStore")
        except (AttributeError, TypeError, ValueError):
            raise ConfigError(f"{self._path} is damaged. Run docker login {host} again.") from None
        return {"helper": store} if store else {}

    def _entry(self, section: str, host: str) -> Any:
        for key, entry in (self._document.get(section) or {}).items():
            with suppress(ConfigError):  # skip keys that are not hosts
                if normalize_host(key) == host:
                    return entry
        return None


def _account(entry: dict[str, str]) -> dict[str, str]:
    username, password = entry.get("username"), entry.get("password")
    if entry.get("auth"):
        username, _, password = base64.b64decode(entry["auth"]).decode().partition(":")
    given = {
        "username": username,
        "password": password,
        "identity_token": entry.get("identitytoken"),
    }
    return {key: value for key, value in given.items() if value}
