"""$VAR and ${VAR}. One that is not set is an error, never an empty text."""

import os
import re

from tool.errors import ConfigError

_VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))", re.ASCII)


def expand_all(text: str) -> str:
    return _VARIABLE.sub(_value, text)


def expand_whole(text: str) -> str:
    """Only a text that is nothing but a variable: Harbor's robots are called robot$project+name."""
    match = _VARIABLE.fullmatch(text.strip())
    return _value(match) if match else text


def _value(match: re.Match[str]) -> str:
    name = match[1] or match[2]
    if name not in os.environ:
        raise ConfigError(f"The variable {name} is not set. Export it.")
    return os.environ[name]
