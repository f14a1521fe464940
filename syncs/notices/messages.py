"""What a notice says."""

import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Case, When
from django.urls import reverse

from portal.jobs.models import Status
from syncs.history.schemas import ApprovalOut, RunOut
from syncs.models import Approval, SyncRun, Verification
from syncs.models.images import Outcome
from syncs.models.notices import Notice
from tool.units import count, format_duration, format_size

MOST_RESULTS = 1000
LAST_LINES = 50
FAILURES_NAMED = 5
MOST_CHARACTERS = 500  # of one message or error in chat
RESULT_FIELDS = (
    *("source", "destination", "source_region", "destination_region"),
    *("source_digest", "digest", "previous_digest", "outcome", "bytes_sent", "error"),
    "signer",
)
TONES = {"succeeded": "success", "failed": "failure", "cancelled": "warning"}


def for_programs(notice: Notice, site: str) -> str:
    """A webhook's body."""
    if notice.verify_run:
        body = _drift_report(notice.verify_run, site)
    elif notice.sync and (event := notice.request.get("event")):
        body = _approval_report(event, notice.sync, site)
    else:
        body = {"type": "sync.finished" if notice.sync else "test", **_report(notice.sync, site)}
    return json.dumps(body | {"timestamp": notice.created_at}, cls=DjangoJSONEncoder)


def for_people(notice: Notice, site: str) -> dict[str, str]:
    if notice.verify_run:
        return _drift_message(notice.verify_run, site)
    if notice.sync and (event := notice.request.get("event")):
        return _approval_message(event, notice.sync, site)
    if not (sync := notice.sync):
        body = f"Finished syncs will be reported here.\n{site}/"
        return {"title": "A test from Transship", "body": body, "tone": "info"}
    facts = [f"{format_size(sync.bytes_sent)} sent", f"started by {sync.actor or sync.trigger}"]
    if sync.duration:
        facts.insert(0, format_duration(sync.duration.total_seconds()))
    failed = sync.images.filter(outcome=Outcome.FAILED).order_by("pk")[:FAILURES_NAMED]
    lines = [sync.message, ", ".join(facts), *(f"{each}: {each.error}" for each in failed)]
    if sync.failed > FAILURES_NAMED:
        lines.append(f"and {sync.failed - FAILURES_NAMED} more")
    return {
        "title": f"Sync {sync.status}: {sync.title}",
        "body": "\n".join([*map(_short, lines), site + sync.get_absolute_url()]),
        "tone": TONES[sync.status],
    }


def _report(sync: SyncRun | None, site: str) -> dict[str, Any]:
    if not sync:
        return {"message": "A test from Transship.", "url": f"{site}/"}
    failures_first = Case(When(outcome=Outcome.FAILED, then=0), default=1)
    rows = sync.results().order_by(failures_first, "pk")
    results = [{name: getattr(row, name) for name in RESULT_FIELDS} for row in rows[:MOST_RESULTS]]
    lines = sync.lines.filter(number__gt=sync.line_count - LAST_LINES).order_by("number")
    return {
        **RunOut.from_orm(sync).model_dump(),
        "results": results,
        "results_omitted": rows.count() - len(results),
        "output": list(lines.values_list("text", flat=True)),
        "url": site + sync.get_absolute_url(),
        "output_url": site + reverse("run_log", args=[sync.pk]),
    }


def _approval_report(event: str, sync: SyncRun, site: str) -> dict[str, Any]:
    approvals = sync.approvals.exclude(state=Approval.State.NOT_NEEDED)
    changes = sync.previewed.filter(outcome__in=["new", "changed"]).order_by("pk")
    return {
        "type": event,
        "id": sync.pk,
        "title": sync.title,
        "actor": sync.started_by,
        "reason": sync.request.get("reason", ""),
        "approvals": [ApprovalOut.from_orm(each).model_dump() for each in approvals],
        "changes": changes.count(),
        "results": list(changes.values(*RESULT_FIELDS)[:MOST_RESULTS]),
        "url": site + sync.get_absolute_url(),
    }


def _approval_message(event: str, sync: SyncRun, site: str) -> dict[str, str]:
    report = _approval_report(event, sync, site)
    regions = ", ".join(each["region"] for each in report["approvals"])
    if skipped := event == "approval.skipped" and sync.approvals.filter(state="skipped").first():
        title = f"Approval for {regions} skipped in an emergency: {sync.title}"
        said = f"{skipped.decided_by}: {skipped.comment}"
    else:
        title = f"Approval needed for {regions}: {sync.title}"
        said = f"{sync.started_by} asks to change {count(report['changes'], 'image')}."
    body = "\n".join(filter(None, [said, report["reason"], report["url"]]))
    return {"title": title, "body": body, "tone": "warning"}


def _drift_report(run: Verification, site: str) -> dict[str, Any]:
    tags = [
        {
            "reference": row.destination,
            "state": "unreachable" if row.outcome == Outcome.FAILED else row.outcome,
            "digest": row.digest,
            "found_digest": row.previous_digest,
            "error": row.error,
        }
        for row in run.previewed.order_by("pk")
    ]
    return {
        "type": "region.drifted",
        "id": run.pk,
        "region": run.region.name if run.region else "",
        "message": run.message,
        "counts": run.counts,
        "tags": tags,
        "url": site + run.get_absolute_url(),
    }


def _drift_message(run: Verification, site: str) -> dict[str, str]:
    report = _drift_report(run, site)
    named = (f"{tag['reference']}: {tag['state']}" for tag in report["tags"][:FAILURES_NAMED])
    body = "\n".join([*map(_short, [run.message, *named]), report["url"]])
    if run.status == Status.FAILED:
        return {"title": f"Could not verify {report['region']}", "body": body, "tone": "failure"}
    return {"title": f"Drift in {report['region']}", "body": body, "tone": "warning"}


def _short(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"
