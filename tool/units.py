"""Formats and parses sizes, durations and counts."""

import re

from tool.errors import ConfigError

_PREFIXES = "kMGT"
_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?(?:/s)?", re.IGNORECASE | re.ASCII)


def format_size(size: float) -> str:
    """28_400_000 -> "28.4 MB"."""
    if size < 1000:
        return f"{size:.0f} B"
    for prefix in _PREFIXES:
        size /= 1000
        if size < 999.95 or prefix == _PREFIXES[-1]:
            break
    return f"{size:.1f} {prefix}B"


def parse_size(text: str) -> int:
    """Bytes in "50 MB", "8MiB", "1.5g" or "1024"."""
    match = _SIZE.fullmatch(" ".join(text.split()))
    if not match:
        raise ConfigError(f"{text!r} is not a size. Write it like 50 MB, 8 MiB or 1024.")
    number, prefix, binary = match.groups()
    power = _PREFIXES.lower().index(prefix.lower()) + 1 if prefix else 0
    unit: int = (1024 if binary else 1000) ** power
    return round(float(number) * unit)


def format_duration(seconds: float) -> str:
    """185 -> "3 min 5 s": the two largest units."""
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    minutes, secs = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (secs, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return " ".join(f"{amount} {unit}" for amount, unit in parts[first : first + 2] if amount)


def count(number: int, noun: str, plural: str = "") -> str:
    """(2, "tag") -> "2 tags"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sample(names: list[str], most: int = 3) -> str:
    """The first few names: "a, b, c and 9 more"."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")
