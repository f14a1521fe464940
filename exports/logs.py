"""The logs that can be exported. A new one is one more entry in LOG_TYPES."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Concat

from exports.tables import Column, Kind
from portal.audit.filters import AuditFilter, SignInFilter
from portal.history.filters import ListFilter
from portal.jobs.models import OutputLine
from syncs.history.filters import ImageFilter, RunFilter
from syncs.inventory.filters import TagFilter


@dataclass(frozen=True)
class LogType:
    label: str
    permission: str
    filter: type[ListFilter[Any]]
    columns: list[Column]  # the first is the time that the date range applies to

    def allows(self, user: User) -> bool:
        return user.has_perm(self.permission)


class OutputFilter(ListFilter[OutputLine]):
    model = OutputLine
    columns = {}

    def rows(self) -> QuerySet[OutputLine]:
        return super().rows().filter(run__kind="sync")  # other jobs' output is not for every role


def _time(key: str = "at", heading: str = "Time") -> Column:
    return Column(key, heading, Kind.TIME, width=19)


def _number(key: str, heading: str, source: str = "") -> Column:
    return Column(key, heading, Kind.NUMBER, source, width=10)


LOG_TYPES = {
    "runs": LogType(
        "Runs",
        "syncs.view_syncrun",
        RunFilter,
        [
            _time("created_at", "Asked for"),
            _number("run", "Run", "pk"),
            Column("title", "Title", width=40),
            Column("status", "Status"),
            Column("message", "Result", width=40),
            Column("plan", "Plan", source="plan_name"),
            Column("source_region", "From region"),
            Column("destination_regions", "To regions"),
            Column("actor", "Started by"),
            Column("trigger", "Trigger"),
            Column("taskid", "Task ID"),
            _time("started_at", "Started"),
            _time("finished_at", "Finished"),
            Column("seconds", "Seconds", Kind.SPAN, F("finished_at") - F("started_at")),
            _number("attempts", "Attempts"),
            _number("copied", "Copied"),
            _number("unchanged", "Unchanged"),
            _number("failed", "Failed"),
            _number("bytes_sent", "Bytes sent"),
            _number("bytes_saved", "Bytes saved"),
            Column("cancelled_by", "Cancelled by"),
            _number("skipped", "Skipped"),
            _number("unsettled", "Unsettled"),
        ],
    ),
    "images": LogType(
        "Image results",
        "syncs.view_imageresult",
        ImageFilter,
        [
            _time(),
            _number("run", "Run"),
            Column("actor", "Started by", source="run__actor"),
            Column("outcome", "Outcome"),
            Column("source_region", "From region"),
            Column("source", "Source", width=50),
            Column("destination_region", "To region"),
            Column("destination", "Destination", width=50),
            Column("source_digest", "Source digest", width=24),
            Column("digest", "Digest", width=24),
            Column("previous_digest", "Previous digest", width=24),
            _number("bytes_sent", "Bytes sent"),
            Column("error", "Error", width=40),
        ],
    ),
    "inventory": LogType(
        "Inventory",
        "syncs.view_tag",
        TagFilter,
        [
            _time(heading="Since"),
            Column("region", "Region", source="registry__region__name"),
            Column(
                "reference", "Tag", source=Concat("registry__host", Value("/"), "path"), width=60
            ),
            Column("state", "State"),
            Column("digest", "Digest", width=24),
            _number("run", "Run"),
            Column("set_by", "Set by", source="actor"),
            Column("found_digest", "Found digest", width=24),
            _time("checked_at", "Checked"),
            Column("error", "Error", source=Concat("error", "damage"), width=40),
        ],
    ),
    "output": LogType(
        "Run output",
        "syncs.view_syncrun",
        OutputFilter,
        [
            _time(),
            _number("run", "Run"),
            _number("line", "Line", "number"),
            Column("level", "Level"),
            Column("text", "Text", width=100),
        ],
    ),
    "audit": LogType(
        "Audit trail",
        "audit.view_auditentry",
        AuditFilter,
        [
            _time(),
            Column("actor", "Person"),
            Column("address", "Address"),
            Column("via", "Via"),
            Column("action", "Action"),
            Column("kind", "Kind"),
            Column("subject", "Subject", width=40),
            Column("details", "Details", Kind.DATA, width=80),
        ],
    ),
    "logins": LogType(
        "Sign-ins",
        "audit.view_signin",
        SignInFilter,
        [
            _time(),
            Column("username", "User"),
            Column("outcome", "Outcome"),
            Column("address", "Address"),
            Column("user_agent", "Browser", width=80),
        ],
    ),
}
