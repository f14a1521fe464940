"""Cron lines, in a time zone."""

import re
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
DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
DAY = "|".join([*DAYS, "[0-7]"])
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
    times = (time.astimezone(UTC) for time in _parse(line, after.astimezone(ZoneInfo(zone))))
    return list(islice((time for time in times if time > after), count))


def next_time(line: str, zone: str, after: datetime) -> datetime | None:
    """None for an empty line."""
    return next(iter(next_times(line, zone, after, 1)), None) if line else None


def in_words(line: str, zone: str) -> str:
    return f"{_parse(line, timezone.now()).explain()} ({zone})"


def _parse(line: str, start: datetime) -> CronSim:
    """CronSim takes no range of weekdays that passes the week's end, such as sat-sun."""
    rest, _, weekdays = line.rpartition(" ")
    return CronSim(f"{rest} {re.sub(f'({DAY})-({DAY})(?=,|$)', _spell_out, weekdays)}", start)


def _spell_out(span: re.Match[str]) -> str:
    first, last = (DAYS.index(day) if day in DAYS else int(day) for day in span.groups())
    return span[0] if first <= last else ",".join(DAYS[day % 7] for day in range(first, last + 8))
