"""The geometry of a stacked bar chart, which a template draws as SVG."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

WIDTH, LEFT, TOP, BASE = 480, 58, 10, 130


@dataclass(frozen=True)
class Bar:
    day: date
    values: tuple[str, str]
    x: float
    width: float
    parts: list[tuple[float, float]]  # the top and the height of each, lower first

    @property
    def middle(self) -> float:
        return self.x + self.width / 2


@dataclass(frozen=True)
class Chart:
    title: str
    series: tuple[str, str]
    totals: tuple[str, str]
    bars: list[Bar]
    grid: list[tuple[float, str]]

    @property
    def legend(self) -> list[tuple[str, str]]:
        return list(zip(self.series, self.totals, strict=True))


def stacked(
    title: str,
    series: tuple[str, str],
    days: list[tuple[date, int, int]],
    in_words: Callable[[float], str],
) -> Chart:
    highest = _round_up(max(lower + upper for _, lower, upper in days))
    slot, scale = (WIDTH - LEFT) / len(days), (BASE - TOP) / highest
    bars = [
        Bar(
            day,
            (in_words(lower), in_words(upper)),
            x=round(LEFT + slot * (number + 0.15), 1),
            width=round(slot * 0.7, 1),
            parts=[
                (round(BASE - top * scale, 1), round(height * scale, 1))
                for top, height in ((lower, lower), (lower + upper, upper))
            ],
        )
        for number, (day, lower, upper) in enumerate(days)
    ]
    grid = [(BASE - value * scale, in_words(value)) for value in (0, highest / 2, highest)]
    totals = in_words(sum(day[1] for day in days)), in_words(sum(day[2] for day in days))
    return Chart(title, series, totals, bars, grid)


def _round_up(value: int) -> int:
    """To a round number whose half is a whole one."""
    unit = int(10 ** math.floor(math.log10(max(value, 1))))
    return next(unit * step for step in (2, 4, 6, 8, 10) if unit * step >= value)
