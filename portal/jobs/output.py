"""Turns what a child prints into output lines, progress and events, and stores them in batches."""

import json
import re
import time
from collections import deque
from typing import Any

from portal.jobs.kinds import job_for
from portal.jobs.models import Level, OutputLine, TaskRun

MAX_LINE_LENGTH = 10_000
RATE_WINDOW, SAMPLE_EVERY = 5, 1  # seconds
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")  # PostgreSQL takes neither

Fields = dict[str, Any]  # one JSON object


class OutputBuffer:
    """Handles what the events of every kind of job share, and hands the rest to the job."""

    def __init__(self, run: TaskRun) -> None:
        self.finished: Fields | None = None
        self.checkpoint: int | None = None  # the child waits to hear that this is stored
        self.last_stderr_line = ""
        self._line_count = run.line_count
        self._lines: list[OutputLine] = []
        self._events: list[Fields] = []
        self._latest: Fields = {}
        self._progress: Fields = {}  # not stored yet
        self._samples: deque[tuple[float, int]] = deque()

    @property
    def backlog(self) -> int:
        return len(self._lines) + len(self._events) + bool(self._progress)

    def add(self, stream: str, raw: bytes) -> None:
        text = raw.decode(errors="replace")
        if stream == "stderr":
            self.last_stderr_line = self._add_line(Level.STDERR, text) or self.last_stderr_line
        elif event := _parse(text):
            self._add_event(event)
        else:
            self._add_line(Level.INFO, text)

    def refresh_rate(self) -> None:
        """A child that moves nothing reports nothing, and its rate must fall all the same."""
        if self._samples and time.monotonic() - self._samples[-1][0] > SAMPLE_EVERY:
            self._sample()

    def store(self, run: TaskRun) -> None:
        """Writes the backlog. Safe to repeat: `clear` drops it once the transaction commits."""
        for line in self._lines:
            line.run = run
        OutputLine.objects.bulk_create(self._lines, batch_size=2000, ignore_conflicts=True)
        if self._events:
            job = job_for(run)
            job.record([job.parse_event(fields) for fields in self._events])
            run.revision += 1
        run.line_count, run.progress = self._line_count, self._progress or run.progress
        run.save(update_fields=["line_count", "progress", "revision"])

    def clear(self) -> None:
        self._lines, self._events, self._progress, self.checkpoint = [], [], {}, None

    def _add_event(self, event: Fields) -> None:
        if event.get("text"):
            level = event.get("level")
            self._add_line(Level(level) if level in Level.values else Level.INFO, event["text"])
        match event["event"]:
            case "checkpoint":
                self.checkpoint = event["n"]
            case "progress":
                self._latest = event
                self._sample()
            case "finished":
                self.finished = event
            case name if name != "log":
                self._events.append(event)

    def _add_line(self, level: Level, text: str) -> str:
        text = _storable(text)
        if len(text) > MAX_LINE_LENGTH:
            text = f"{text[:MAX_LINE_LENGTH]} [cut: {len(text) - MAX_LINE_LENGTH} more characters]"
        self._line_count += 1
        self._lines.append(OutputLine(number=self._line_count, level=level, text=text))
        return text.strip()

    def _sample(self) -> None:
        """Notes the latest progress, with its bytes a second over the last few seconds."""
        now, done = time.monotonic(), self._latest.get("bytes_done", 0)
        while len(self._samples) > 1 and now - self._samples[1][0] > RATE_WINDOW:
            self._samples.popleft()
        self._samples.append((now, done))
        then, done_then = self._samples[0]
        rate = max(done - done_then, 0) / (now - then) if now - then >= SAMPLE_EVERY else 0
        self._progress = self._latest | {"rate": rate}


def _parse(text: str) -> Fields | None:
    if not text.startswith("{"):
        return None
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields.get("event"), str) or not isinstance(fields.get("text", ""), str):
        return None
    return {k: _storable(v) if isinstance(v, str) else v for k, v in fields.items()}


def _storable(text: str) -> str:
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)
