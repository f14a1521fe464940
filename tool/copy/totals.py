"""The running totals of a sync."""

from collections import Counter

from tool.protocol.events import Emit, Event, Finished, Image, Progress, Selected, Unresolved
from tool.protocol.spec import EarlierAttempts
from tool.units import format_duration, format_size


class Totals:
    """Counts bytes and the events that pass through `emit`, and reports progress and totals."""

    def __init__(self, emit: Emit, earlier: EarlierAttempts) -> None:
        self._earlier = earlier
        self._emit = emit
        self._outcomes: Counter[str] = Counter()
        self._images = self._unresolved = 0
        self._shown: Progress | None = None
        self.bytes_sent = self.bytes_saved = 0
        # For unfinished blobs: their total size, and the bytes sent so far.
        self.bytes_pending = self.bytes_streamed = 0

    def emit(self, event: Event) -> None:
        match event:
            case Image() if event.outcome != "skipped":
                self._outcomes[event.outcome] += 1
            case Unresolved():
                self._unresolved += 1
            case Selected():
                self._images = event.images
        self._emit(event)

    @property
    def has_failures(self) -> bool:
        return bool(self._outcomes["failed"] or self._unresolved or self._earlier.failed_at_first)

    def show_progress(self, stopped: bool = False) -> None:
        """A job that is stopped drops its unfinished blobs. They still count in its progress."""
        earlier = self._earlier
        sent = earlier.bytes_sent + self.bytes_sent
        done, total = sent + self.bytes_streamed, sent + self.bytes_pending
        if stopped and self._shown:
            done, total = max(done, self._shown.bytes_done), max(total, self._shown.bytes_total)
        progress = Progress(
            earlier.images + self._outcomes.total(),
            earlier.images + self._images,
            done,
            total,
            sent,
            earlier.bytes_saved + self.bytes_saved,
        )
        if progress != self._shown:
            self._shown = progress
            self._emit(progress)

    def finished(self, seconds: float, dry_run: bool, error: str = "") -> Finished:
        outcomes = self._outcomes
        kinds = ("new", "changed") if dry_run else ("copied",)
        counts = [f"{outcomes[kind]:,} {kind}" for kind in (*kinds, "unchanged", "failed")]
        counts += [f"{self._unresolved:,} unresolved"] if self._unresolved else []
        sent, saved = format_size(self.bytes_sent), format_size(self.bytes_saved)
        if dry_run:
            text = f"Dry run: {', '.join(counts)}; {sent} to send."
        else:
            text = (
                f"{', '.join(counts)}; {sent} sent, {saved} saved, in {format_duration(seconds)}."
            )
        finished = Finished(
            text=f"{error} {text}".strip(),
            copied=sum(outcomes[kind] for kind in kinds),
            unchanged=outcomes["unchanged"],
            failed=outcomes["failed"],
            unresolved=self._unresolved,
            bytes_sent=self.bytes_sent,
            bytes_saved=self.bytes_saved,
            error=error,
        )
        return finished if finished.succeeded else finished._replace(level="error")
