"""Writes the audit trail. An entry is part of the caller's transaction, and goes if that does."""

import json
import sys
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.management import get_commands
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.utils.encoding import escape_uri_path

from portal.accounts.tokens import token_name
from portal.audit.models import AuditEntry, Subject
from portal.server.addresses import client_address
from portal.ui.middleware import Handler

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


def remember_request(get_response: Handler) -> Handler:
    """The middleware that tells `record` who is asking, and from where."""

    def middleware(request: HttpRequest) -> HttpResponse:
        token = _request.set(request)
        try:
            return get_response(request)
        finally:
            _request.reset(token)

    return middleware


def record(
    action: str,
    subject: Model | str,
    *,
    actor: User | str | None = None,
    details: Mapping[str, Any] | None = None,
    also_about: Iterable[Mapping[str, str]] = (),
) -> AuditEntry:
    """Notes that `action`, a verb such as "start", was done. `details` must hold no secret.

    `also_about` takes `Subject.names_of` other records, whose history is to show the entry.
    """
    entry = _entry(action, subject, actor, details)
    entry.save()
    names = {pair for each in (_own_name(subject), *also_about) for pair in each.items()}
    if names:
        entry.about.add(*Subject.known_as(names))
    return entry


def record_each(
    action: str, subjects: Iterable[tuple[Model, Mapping[str, Any]]], actor: User | None
) -> None:
    """Like `record`, for many runs or tags, each with its details."""
    entries = (_entry(action, subject, actor, details) for subject, details in subjects)
    AuditEntry.objects.bulk_create(entries)


def record_refusal(error: Exception) -> None:
    """Notes an attempt that lacked a right. Call it outside the transaction that was refused."""
    request = _request.get()
    is_attempt = not request or (request.method != "GET" and request.user.is_authenticated)
    if isinstance(error, PermissionDenied) and is_attempt:
        details = {"reason": str(error) or "Their role does not allow it."}
        if request:
            details["request"] = f"{request.method} {escape_uri_path(request.path)[:200]}"
        record("refuse", "attempt", details=details)


def _entry(
    action: str, subject: Model | str, actor: User | str | None, details: Mapping[str, Any] | None
) -> AuditEntry:
    entry = AuditEntry(action=action, subject=str(subject), via=_command())
    entry.details = json.loads(json.dumps(details or {}, default=str))
    if request := _request.get():
        entry.actor, entry.address = request.user.get_username(), client_address(request)
        entry.token = token_name(request.user)
        entry.via = "API" if request.path.startswith("/api/") else "page"
    if actor is not None:
        entry.actor = str(actor)
    if isinstance(subject, Model):
        entry.kind = AuditEntry.kind_of(subject)
        entry.url = subject.get_absolute_url() if hasattr(subject, "get_absolute_url") else ""
    return entry


def _own_name(subject: Model | str) -> dict[str, str]:
    if isinstance(subject, str):
        return {subject: subject}
    return Subject.names_of(subject) if subject._meta.label in settings.AUDITED_MODELS else {}


def _command() -> str:
    name = "".join(sys.argv[1:2])
    return f"transship {name}" if name in get_commands() else "command"
