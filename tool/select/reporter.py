"""Emits events for rules that failed, and for tags and repositories that were left out."""

from collections import Counter
from posixpath import commonpath
from typing import NamedTuple

from tool.errors import ToolError, printable
from tool.oci.reference import Location
from tool.protocol.events import Emit, LeftOut, Log, Unresolved
from tool.protocol.spec import Rule
from tool.units import count, sample

MAX_REPORTS = {"info": 3, "warning": 20}  # in a real run, whose events may be stored each minute


class _Cause(NamedTuple):
    why: str
    noun: tuple[str, ...]
    level: str

    def event(self, source: str, number: int, examples: str) -> LeftOut:
        reason = f"{count(number, *self.noun)} {self.why}: {printable(examples, 400)}"
        return LeftOut.of(source, reason, self.level)


class SelectionReporter:
    def __init__(self, emit: Emit, dry_run: bool) -> None:
        self._emit = emit
        self._dry_run = dry_run
        self._reports: Counter[str] = Counter()
        self._counted: dict[_Cause, list[tuple[Location, int, str]]] = {}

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
        """Reports names that were not selected. Past a few reports, a real run only counts them."""
        if not names:
            return
        cause = _Cause(why, noun or ("tag",), "warning" if warn else "info")
        self._reports[cause.level] += 1
        if self._dry_run or self._reports[cause.level] <= MAX_REPORTS[cause.level]:
            self._emit(cause.event(str(source), len(names), sample(names)))
        else:
            self._counted.setdefault(cause, []).append((source, len(names), names[0]))

    def finish(self) -> None:
        """Reports what was only counted, with one event for each cause."""
        for cause, parts in self._counted.items():
            joint = ":" if cause.noun == ("tag",) else "/"
            examples = ", ".join(f"{source}{joint}{name}" for source, _, name in parts[:2])
            where = commonpath([str(source) for source, _, _ in parts]) or "several registries"
            summed = cause._replace(why=f"{cause.why}, in {count(len(parts), 'more place')}")
            self._emit(summed.event(where, sum(part[1] for part in parts), f"such as {examples}"))
