"""The tables of docs/performance.md. A part's result is its figures by name, and its load."""

import math
import statistics
from itertools import chain

TARGET = 100  # ms
LOAD = "Load average, before and after"
HEADLINES = {  # each with its name in pages.py
    "Overview": "/",
    "Runs": "/runs/",
    "Runs of two years": "/runs/ two years",
    "Runs, a person and a trigger that never meet": "/runs/ actor=pipeline&trigger=schedule",
    "Runs, a person and a plan that never meet": "/runs/ plan=mirror&actor=pipeline",
    "Images": "/images/",
    "Trace a digest": "/trace/ a digest copied once",
    "Trace a common name": "/trace/ q=api",
    "Trace a name with only old results, 12% of all": "/trace/ q=legacy",
    "The same in the admin": "/admin/syncs/imageresult/ q=legacy",
    "Inventory": "/inventory/",
    "Inventory, a name with only old tags": "/inventory/ q=legacy",
    "Audit trail": "/audit/",
    "All jobs, in the admin": "/admin/jobs/taskrun/",
    "A batch of 100 runs": "/batches/{batch}/",
    "A preview of 150 copies": "/runs/{preview}/",
    "A release of 30 images in six regions": "/releases/ a release",
    "A release of 3,000 images in 50 regions": "/releases/ a large release",
    "A run of 48 lines": "/runs/2/",
    "The longest run": "/runs/1/",
    "Its poll": "/runs/1/ a poll",
    "Its whole log": "/runs/1/log/",
    "Search that log, no match": "/runs/1/log/ q=nothing",
    "`GET /api/v1/runs`": "/api/v1/runs",
}


def p95(times):
    return sorted(times)[math.ceil(len(times) * 0.95) - 1]


def summary(times):
    return f"{statistics.median(times):.0f}, {p95(times):.0f}"


def print_pages(columns, every_page):
    """The headlines, and any other request that misses the target in some column."""
    timings = [times for times, _ in columns.values()]
    rows = [
        ("**All requests**", *(summary([*chain(*times.values())]) for times in timings)),
        *((label, *(summary(t[name]) for t in timings)) for label, name in HEADLINES.items()),
    ]
    for name in timings[0]:
        slow = any(p95(times[name]) >= TARGET for times in timings)
        if (slow or every_page) and name not in HEADLINES.values():
            rows.append((f"`{name}`", *(summary(times[name]) for times in timings)))
    misses = (sum(p95(each) >= TARGET for each in times.values()) for times in timings)
    rows.append((f"Requests that miss the target, of {len(timings[0])}", *misses))
    rows.append((LOAD, *(load for _, load in columns.values())))
    _print_table("Median and 95th percentile, ms", columns, rows)


def print_live(columns):
    rows = []
    for results in zip(*(parts.values() for parts in columns.values()), strict=True):
        rows += [(name, *(figures[name] for figures, _ in results)) for name in results[0][0]]
        rows.append((LOAD, *(load for _, load in results)))
    _print_table("", columns, rows)


def _print_table(corner, columns, rows):
    for row in ((corner, *columns), ["---"] * (len(columns) + 1), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()
