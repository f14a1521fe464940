"""Emits events for rules that failed, and for tags and repositories that were left out."""

from tool.errors import ToolError, printable
from tool.oci.reference import Location
from tool.protocol.events import Emit, LeftOut, Log, Unresolved
from tool.protocol.spec import Rule
from tool.units import count, sample


class SelectionReporter:
    def __init__(self, emit: Emit, dry_run: bool) -> None:
        self._emit = emit
        self._dry_run = dry_run

    def log(self, text: str, level: str = "info") -> None:
        self._emit(Log(text, level))

    def unresolved(self, rule: Rule, error: ToolError) -> None:
        source = printable(str(rule.source))  # a catalog may have listed anything
        for destination in (printable(str(each)) for each in rule.destinations):
            text = f"failed     {source} -> {destination}: {error}"
            self._emit(
                Unresolved(source, destination, rule.prefix, str(error), text, cause=error.cause)
            )

    def left_out(
        self, source: Location, names: list[str], why: str, *noun: str, warn: bool = False
    ) -> None:
        """Reports names that were not selected: always in a dry run, and otherwise if `warn`."""
        if not names or not (self._dry_run or warn):
            return
        reason = f"{count(len(names), *noun or ['tag'])} {why}: {printable(sample(names))}"
        text = f"left out   {source}: {reason}"
        self._emit(LeftOut(str(source), reason, text) if self._dry_run else Log(text, "warning"))
