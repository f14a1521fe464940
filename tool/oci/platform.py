"""Platforms, and which of them a filter keeps."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from tool.errors import ConfigError

_FILTER = re.compile(r"(\w+|\*)(?::([\w.]+))?/(\w+|\*)(?:/([\w.]+))?", re.ASCII)
_ALIASES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386"}
_IMPLIED_VARIANT = {"amd64": "v1", "arm64": "v8", "arm": "v7"}


class Platform(NamedTuple):
    os: str
    architecture: str
    variant: str = ""
    os_version: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads a filter, "os[:version]/architecture[/variant]", where * is any."""
        match = _FILTER.fullmatch(text.strip().lower())
        if not match:
            raise ConfigError(
                f"{text!r} is not a platform. Write it like linux/amd64 or linux/arm/v7.",
                "platforms",
            )
        os, version, architecture, variant = match.groups("")
        return cls(os, _ALIASES.get(architecture, architecture), variant, version)

    @classmethod
    def of(cls, fields: object) -> Self | None:
        """The platform in an index entry or an image's config, if it names a real one."""
        if not isinstance(fields, Mapping):
            return None
        keys = ("os", "architecture", "variant", "os.version")
        values: list[Any] = [str(fields.get(key) or "").lower() for key in keys]
        return None if values[0] in ("", "unknown") else cls(*values)

    def accepts(self, other: "Platform") -> bool:
        architecture = _ALIASES.get(other.architecture, other.architecture)
        return (
            self.os in ("*", other.os)
            and self.architecture in ("*", architecture)
            and self.variant in ("", other.variant or _IMPLIED_VARIANT.get(architecture))
            and (not self.os_version or f"{other.os_version}.".startswith(f"{self.os_version}."))
        )

    def __str__(self) -> str:
        os = f"{self.os}:{self.os_version}" if self.os_version else self.os
        return "/".join(filter(None, (os, self.architecture, self.variant)))
