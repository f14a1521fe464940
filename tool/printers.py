"""Events as lines: JSON for programs, text for people."""

import json
import sys

from tool.events import Event, as_dict


def print_json(event: Event) -> None:
    print_line(json.dumps(as_dict(event)))


def print_text(event: Event) -> None:
    if text := getattr(event, "text", ""):
        print_line(text)


def print_line(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()
