import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from syncs.ship.arguments import parse
from syncs.ship.client import Client, ShipError

FIRST_POLL, SLOWEST_POLL = 0.1, 1.0  # seconds


def main(arguments: list[str]) -> int:
    options, body = parse(arguments)
    warn = partial(print, file=sys.stderr, flush=True)
    say = warn if options.json else partial(print, flush=True)
    url, token = (os.environ.get(name, "") for name in ("TRANSSHIP_URL", "TRANSSHIP_TOKEN"))
    link = ""
    try:
        client = Client(url, token, options.patience, warn)
        run = client.call("syncs", body)  # its key makes this safe to repeat
        link = f"{client.url}/runs/{run['id']}/"
        say(f"Run {run['id']}: {run['title']}\n{link}")
        run = _follow(client, run["id"], say)
        if options.json:
            print(json.dumps(run | {"url": link, "results": _results(client, run["id"])}, indent=2))
    except (ShipError, KeyboardInterrupt) as error:
        warn(str(error) or "Interrupted.")
        if link:
            warn(f"The run was not cancelled. Its result will be at {link}")
        return 1
    return 0 if run["status"] == "succeeded" else 1


def _follow(client: Client, run_id: int, say: Callable[[str], None]) -> dict[str, Any]:
    """Prints each line once, and what a waiting run waits for. Returns the finished run."""
    cursor, pause, reason = 0, FIRST_POLL, ""
    while True:
        output = client.call(f"runs/{run_id}/output?after={cursor}")
        cursor = output["cursor"]
        for line in output["lines"]:
            say(line["text"])
        if output["done"]:
            return dict(client.call(f"runs/{run_id}"))
        if not output["lines"] and pause == SLOWEST_POLL:
            run = client.call(f"runs/{run_id}")
            if run["status"] == "waiting" and run["message"] != reason:
                say(f"Waiting: {(reason := run['message'])}")
        time.sleep(pause)
        pause = FIRST_POLL if output["lines"] else min(pause * 1.5, SLOWEST_POLL)


def _results(client: Client, run_id: int) -> list[Any]:
    """Only the query of `next` is used: behind a proxy, its address may not be the portal's."""
    results, query = [], "page_size=100"
    while query:
        page = client.call(f"runs/{run_id}/images?{query}")
        results += page["results"]
        query = urlsplit(page["next"] or "").query
    return results
