"""The names of time zones."""

from functools import cache
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def clean_zone(text: str) -> str:
    """A zone's name as people type it. Nothing stays nothing."""
    spellings = {"": "", **{zone.lower(): zone for zone in time_zones()}}
    try:
        return spellings[text.strip().lower().replace(" ", "_")]
    except KeyError:
        message = f"{text[:60]!r} is not a time zone. Write it like Asia/Shanghai or UTC."
        raise ValidationError(message) from None
