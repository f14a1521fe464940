"""The whole output of a run: a stretch at a time, searched, or as a file."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.db import connection
from django.db.models import F, Q, Value
from django.db.models.functions import Collate, Lower, StrIndex
from django.db.models.lookups import GreaterThan
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe

from portal.audit.trail import record
from portal.jobs.models import TaskRun
from portal.jobs.pages import visible_run
from portal.ui.pages import UserRequest, whole_number

LINES_A_PAGE = 500
LINES_A_CHUNK = 5000
# A terminal would obey control characters. Unicode has a picture for each; C1 gets an escape.
HARMLESS = {code: chr(0x2400 + code) for code in range(32) if chr(code) not in "\t\n"}
HARMLESS |= {code: f"\\x{code:02x}" for code in range(0x7F, 0xA0)}


class SearchForm(forms.Form):
    q = forms.CharField(label="Search the whole log", required=False, max_length=1000)


@login_required
def run_log(request: UserRequest, run_id: int) -> HttpResponse:
    """`?line=N` opens the page that holds that line; with `?q=`, the matches from there on."""
    run, form = visible_run(request.user, run_id), SearchForm(request.GET)
    text = form.cleaned_data["q"] if form.is_valid() else ""
    line = min(max(whole_number(request, "line"), 1), max(run.line_count, 1))
    context = {"title": f"Output of run {run.pk}", "run": run, "form": form, "text": text}
    shown = _matches(run, text, line) if text else _stretch(run, line)
    shown["html"] = _html(shown["lines"], text)
    return render(request, "jobs/log.html", context | shown)


def _html(lines: Iterable[tuple[int, str, str]], sought: str) -> str:
    """Not a loop in the template, which is several times slower."""
    pattern = re.compile(f"({re.escape(sought)})", re.IGNORECASE)

    def marked(text: str) -> str:
        parts = map(html.escape, pattern.split(text) if sought else [text])
        return "".join(f"<mark>{part}</mark>" if n % 2 else part for n, part in enumerate(parts))

    return mark_safe(
        "".join(
            f'<p id="L{n}" class="{html.escape(level)}"><a href="?line={n}#L{n}">{n}</a>'
            f"<span>{marked(text)}</span></p>"
            for n, level, text in lines
        )
    )


def _stretch(run: TaskRun, line: int) -> dict[str, Any]:
    first = line - (line - 1) % LINES_A_PAGE
    last = min(first + LINES_A_PAGE - 1, run.line_count)
    return {
        "lines": run.output(first, last),
        "first": first,
        "last": last,
        "earlier": max(first - LINES_A_PAGE, 0),
        "later": last < run.line_count and last + 1,
    }


def _matches(run: TaskRun, text: str, line: int) -> dict[str, Any]:
    found = list(run.output(line, run.line_count).filter(_holding(text))[: LINES_A_PAGE + 1])
    return {
        "lines": found[:LINES_A_PAGE],
        "first": line,
        "later": len(found) > LINES_A_PAGE and found[-1][0],
    }


def _holding(text: str) -> Q:
    """`icontains`. PostgreSQL's own is half as quick, and reads on after it has a page."""
    if connection.vendor == "sqlite":
        return Q(text__icontains=text)
    line = Collate("text", "C") if text.isascii() else F("text")
    return Q(GreaterThan(StrIndex(Lower(line), Lower(Value(text))), 0))


@login_required
def download_log(request: UserRequest, run_id: int) -> StreamingHttpResponse:
    run = visible_run(request.user, run_id)
    record("download", run, details={"lines": run.line_count})
    headers = {"Content-Disposition": f'attachment; filename="run-{run.pk}.log"'}
    return StreamingHttpResponse(_chunks(run), "text/plain; charset=utf-8", headers=headers)


def _chunks(run: TaskRun) -> Iterator[str]:
    """Each is a query of its own, so that a slow reader holds nothing open in the database."""
    for done in range(0, run.line_count, LINES_A_CHUNK):
        lines = run.output(done + 1, done + LINES_A_CHUNK)
        yield "".join(f"{text}\n" for _, _, text in lines).translate(HARMLESS)
