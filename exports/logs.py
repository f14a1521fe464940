"""The logs that can be exported. A new one is one more entry in LOG_TYPES."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Concat

from exports.tables import Column, Kind
from portal.audit.filters import AuditFilter, SignInFilter
from portal.history.filters import ListFilter
from portal.jobs.models import OutputLine
from syncs.history.filters import ImageFilter, RunFilter
from syncs.inventory.filters import TagFilter
from syncs.teams import evidence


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
            Column("token", "Token"),
            Column("reason", "Reason", source=KT("request__reason"), width=40),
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
            Column("approver", "Approved by"),
            Column("signer", "Signed by key", width=24),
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
            Column("token", "Token"),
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
    "users": LogType(
        "Users and roles",
        "audit.view_auditentry",
        evidence.UserFilter,
        [
            _time("date_joined", "Added"),
            Column("username", "User"),
            Column("kind", "Kind", source=evidence.OF_USER["kind"]),
            Column("state", "State", source=evidence.OF_USER["state"]),
            Column("roles", "Roles", source=evidence.OF_USER["roles"], width=30),
            Column("teams", "Teams", source=evidence.OF_USER["team_names"], width=30),
            Column("approves", "Approves through a team", source=evidence.OF_USER["approves"]),
            _time("last_login", "Last sign-in"),
            Column("issuer", "Issuer", source="identity__issuer", width=30),
            Column("subject", "Subject", source="identity__subject"),
        ],
    ),
    "grants": LogType(
        "Grants",
        "audit.view_auditentry",
        evidence.GrantFilter,
        [
            _time("created_at", "Since"),
            Column("team", "Team", source="team__name"),
            Column("members", "Members", source=evidence.MEMBERS_OF_GRANT, width=40),
            Column("source_region", "From region", source="source_region__name"),
            Column("source_path", "From path"),
            Column("destination_region", "To region", source="destination_region__name"),
            Column("destination_path", "To path"),
        ],
    ),
    "tokens": LogType(
        "API tokens",
        "audit.view_auditentry",
        evidence.TokenFilter,
        [
            _time("created_at", "Made"),
            Column("user", "User", source="user__username"),
            Column("name", "Token"),
            _time("expires_at", "Expires"),
            Column("last_used_on", "Last used", source=Cast("last_used_on", TextField())),
        ],
    ),
}
