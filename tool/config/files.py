"""JSON and YAML files as plain data, with every scalar kept as the text that was typed."""

import json
import os
from pathlib import Path
from typing import Any

from tool.errors import ConfigError

MAX_FILE_SIZE = 32_000_000


def load(path: str | os.PathLike[str]) -> Any:
    """Mappings, lists, texts and None. `007` and `no` stay text, and a repeated key is refused."""
    text = read_text(path)
    try:
        return _as_text(json.loads(text, object_pairs_hook=_unique, parse_int=str, parse_float=str))
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and text.startswith(("//", "/*"), error.pos):
            raise ConfigError(
                f"{path}, line {error.lineno}: JSON has no comments. Remove this one."
            ) from None
        # JSON is valid YAML, and the YAML parser can name the line of a repeated key.
        from tool.config import yaml_text

        is_json = Path(path).suffix.lower() == ".json"
        return yaml_text.parse(text.replace("\t", " ") if is_json else text, str(path))


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise ConfigError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_FILE_SIZE:
        raise ConfigError(f"{path} is larger than 32 MB. Split it.")
    return text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return json.dumps(value) if isinstance(value, bool | float) else value
