"""Progress bars, with the lines scrolling above them."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars

from tool.protocol.events import Emit, Event, Progress
from tool.units import format_size

_STYLES = {"warning": "yellow", "error": "red"}


@contextmanager
def progress_bars() -> Iterator[Emit]:
    display = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[amount]}"),
        bars.TimeRemainingColumn(),
        transient=True,
        refresh_per_second=4,
    )
    images = display.add_task("Images", total=None, amount="choosing")
    data = display.add_task("Data", total=None, amount="")

    def show(event: Event) -> None:
        if isinstance(event, Progress):
            amount = f"{event.done:,} of {event.total:,}"
            display.update(images, completed=event.done, total=event.total, amount=amount)
            speed = format_size(max(0, display.tasks[data].speed or 0))
            amount = (
                f"{format_size(event.bytes_done)} of {format_size(event.bytes_total)}, {speed}/s"
            )
            display.update(data, completed=event.bytes_done, total=event.bytes_total, amount=amount)
        elif text := getattr(event, "text", ""):
            style = _STYLES.get(getattr(event, "level", ""))
            display.console.out(text, style=style, highlight=False)

    with display:
        yield show
