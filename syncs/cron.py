"""Cron lines, in a time zone."""

from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError
from django.utils import timezone

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
FORM = "Write five fields, minute hour day month weekday, such as 30 2 * * mon-fri."


def clean_cron(text: str) -> str:
    line = " ".join(text.lower().split())
    line = SHORTHANDS.get(line, line)
    if line and len(line.split()) != 5:
        raise ValidationError(f"{text!r} is not a cron line. {FORM}")
    try:
        if line and not next_times(line, "UTC", timezone.now(), 1):
            raise ValidationError(f"{text!r} names a time that never comes.")
    except CronSimError as error:
        raise ValidationError(f"{error} in {text!r}. {FORM}") from None
    return line


def next_times(line: str, zone: str, after: datetime, count: int) -> list[datetime]:
    """In UTC. A time that a clock change repeats comes once; one that it skips, right after."""
    times = (time.astimezone(UTC) for time in CronSim(line, after.astimezone(ZoneInfo(zone))))
    return list(islice((time for time in times if time > after), count))


def next_time(line: str, zone: str, after: datetime) -> datetime | None:
    """None for an empty line."""
    return next(iter(next_times(line, zone, after, 1)), None) if line else None


def in_words(line: str, zone: str) -> str:
    return f"{CronSim(line, timezone.now()).explain()} ({zone})"
