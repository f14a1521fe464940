"""Writes the audit trail. An entry is part of the caller's transaction, and goes if that does."""

import json
import sys
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from django.contrib.auth.models import Group, User
from django.core.management import get_commands
from django.db.models import Model
from django.http import HttpRequest, HttpResponse

from portal.audit.models import AuditEntry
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
) -> AuditEntry:
    """Notes that `action`, a verb such as "start", was done. `details` must hold no secret."""
    entry = AuditEntry(action=action, subject=str(subject), via=_command())
    entry.details = json.loads(json.dumps(details or {}, default=str))
    if request := _request.get():
        entry.actor, entry.address = request.user.get_username(), client_address(request)
        entry.via = "API" if request.path.startswith("/api/") else "page"
    if actor is not None:
        entry.actor = str(actor)
    if isinstance(subject, Model):
        entry.kind = _kind(type(subject))
        entry.url = subject.get_absolute_url() if hasattr(subject, "get_absolute_url") else ""
    entry.save()
    return entry


def _kind(model: type[Model]) -> str:
    base = [model, *model._meta.get_parent_list()][-1]  # every kind of run is a run
    return "role" if base is Group else str(base._meta.verbose_name)


def _command() -> str:
    name = "".join(sys.argv[1:2])
    return f"transship {name}" if name in get_commands() else "command"
