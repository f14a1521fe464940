"""Reads typed values from plain data, in which any scalar may be a string."""

from collections.abc import Iterable
from typing import Any, TypeVar

from tool.errors import ConfigError
from tool.units import parse_size

T = TypeVar("T")

_YES = {"true", "yes", "on", "1"}
_NO = {"false", "no", "off", "0"}


class Fields:
    """A mapping with a known set of keys. An absent or null key gives the default."""

    def __init__(self, data: object, what: str, known: Iterable[str]) -> None:
        if data is not None and not isinstance(data, dict):
            raise ConfigError(f"{what} must be a mapping of keys to values.")
        self._data: dict[str, Any] = data or {}
        if unknown := self._data.keys() - set(known):
            key = min(map(str, unknown))
            raise ConfigError(f"{what} has no key {key!r}. Use: {', '.join(known)}.", key)

    def text(self, key: str) -> str:
        return self._get(key, str, "text") or ""

    def optional_text(self, key: str) -> str | None:
        return self._get(key, str, "text")

    def items(self, key: str) -> list[Any]:
        return self._get(key, list, "a list") or []

    def mapping(self, key: str) -> dict[str, Any]:
        return self._get(key, dict, "a mapping") or {}

    def texts(self, key: str) -> tuple[str, ...]:
        """Reads a list of strings, or a single one, and drops blanks and duplicates."""
        value = self._data.get(key)
        values = [value] if isinstance(value, str) else self.items(key)
        if not all(isinstance(item, str) for item in values):
            raise ConfigError(f"{key!r} must be a list of texts.", key)
        return tuple(dict.fromkeys(item.strip() for item in values if item.strip()))

    def flag(self, key: str, default: bool = False) -> bool:
        word = self._word(key).lower()
        if word and word not in _YES | _NO:
            raise ConfigError(f"{key!r} must be true or false, not {word!r}.", key)
        return word in _YES if word else default

    def number(self, key: str, least: int = 1) -> int | None:
        word = self._word(key)
        if word and not (word.isdecimal() and len(word) < 19 and int(word) >= least):
            raise ConfigError(f"{key!r} must be a whole number, {least} or more.", key)
        return int(word) if word else None

    def seconds(self, key: str, default: float) -> float:
        word = self._word(key)
        if word and not (word.replace(".", "", 1).isdecimal() and float(word) > 0):
            raise ConfigError(f"{key!r} must be a number of seconds above 0.", key)
        return float(word) if word else default

    def size(self, key: str) -> int | None:
        """Reads a size in bytes. Zero means no limit."""
        try:
            return parse_size(self._word(key) or "0") or None
        except ConfigError as error:
            raise ConfigError(f"{key!r}: {error}", key) from None

    def _word(self, key: str) -> str:
        value = self._data.get(key)
        return "" if value is None else str(value).strip()

    def _get(self, key: str, kind: type[T], name: str) -> T | None:
        value = self._data.get(key)
        if value is None or isinstance(value, kind):
            return value
        raise ConfigError(f"{key!r} must be {name}.", key)
