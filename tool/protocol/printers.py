"""Events as lines: JSON for programs, text for people."""

import json
import os
import signal
import sys

from tool.protocol.events import Event, as_dict


def print_json(event: Event) -> None:
    print_line(json.dumps(as_dict(event)))


def print_text(event: Event) -> None:
    if text := getattr(event, "text", ""):
        print_line(text)


def print_line(line: str) -> None:
    try:
        sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the reader has gone: exit as if by SIGPIPE
        os._exit(128 + signal.SIGPIPE)
