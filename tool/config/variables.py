"""Expands $VAR and ${VAR}. A variable that is not set is an error."""

import os
import re

from tool.errors import ConfigError

_VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))", re.ASCII)


def expand_all(text: str) -> str:
    return _VARIABLE.sub(_value, text)


def expand_whole(text: str) -> str:
    """Expands only if the whole text is a variable, which protects robot$project+name."""
    match = _VARIABLE.fullmatch(text.strip())
    return _value(match) if match else text


def _value(match: re.Match[str]) -> str:
    name = match[1] or match[2]
    if name not in os.environ:
        raise ConfigError(f"The variable {name} is not set. Export it.")
    return os.environ[name]
