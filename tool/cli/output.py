"""Writes events to the screen, the log file and the list of copied images."""

import json
import sys
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, TextIO

from tool.errors import ConfigError
from tool.protocol.events import Emit, Event, Finished, Image
from tool.protocol.printers import print_json, print_line, print_text


class Output:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self._started = time.monotonic()
        self._stack = ExitStack()
        self._show: Emit = print_json if arguments.json else print_text
        self._log: TextIO | None = None
        self._successes_file: TextIO | None = None
        self._successes: dict[str, list[str]] = {}

    def open(self) -> None:
        """Opens the output files before the sync, so that a bad path fails early."""
        arguments = self._arguments
        self._log = self._open_file(arguments.log, "a")
        self._successes_file = self._open_file(arguments.output_success_images, "w")
        if sys.stdout.isatty() and not arguments.json:
            from tool.cli.terminal import progress_bars

            self._show = self._stack.enter_context(progress_bars())

    def emit(self, event: Event) -> None:
        if isinstance(event, Image) and event.outcome in ("copied", "unchanged"):
            self._successes.setdefault(event.source, []).append(event.destination)
        if self._log and (text := getattr(event, "text", "")):
            print(time.strftime("%Y-%m-%dT%H:%M:%S%z"), text, file=self._log, flush=True)
            routine = getattr(event, "level", "") != "error" and not isinstance(event, Finished)
            if routine and not self._arguments.json:
                return
        self._show(event)

    def finish(self, finished: Finished) -> None:
        """Prints the last lines of image-syncer 1.5 and 1.4. A refused job is one failed rule."""
        rules = max(finished.unresolved, int(bool(finished.error)))
        cost = f"{time.monotonic() - self._started:.3f}s"
        last_lines = (
            f"Synchronization finished, {finished.failed + rules} tasks failed, cost {cost}.\n"
            f"Finished, {finished.failed} sync tasks failed, {rules} tasks generate failed"
        )
        with self._stack:
            self.emit(finished)
            if self._successes_file:
                self._successes_file.write(self._successes_as_text())
            if self._log:
                print(last_lines, file=self._log)
        if not self._arguments.json:
            print_line(last_lines)

    def _successes_as_text(self) -> str:
        successes = {source: sorted(ends) for source, ends in sorted(self._successes.items())}
        if self._arguments.output_images_format == "json":
            return json.dumps(successes, indent=2) + "\n"
        import yaml

        return yaml.safe_dump(successes)

    def _open_file(self, name: str | None, mode: Literal["a", "w"]) -> TextIO | None:
        if not name:
            return None
        try:
            return self._stack.enter_context(Path(name).open(mode, encoding="utf-8"))
        except OSError as error:
            raise ConfigError(f"Can't write to {name}: {error.strerror}.") from None
