"""From a button to the page of the runs that it started."""

from collections.abc import Callable, Sequence
from typing import cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from portal.audit.trail import record_refusal
from portal.jobs.callers import Caller
from portal.jobs.models import TaskRun, Trigger
from portal.jobs.queue import Refused


def submit_and_redirect(
    request: HttpRequest,
    start: Callable[[Caller], Sequence[TaskRun]],
    otherwise: Callable[[], HttpResponse] | None = None,
    *,
    to: str = "",
) -> HttpResponse:
    """Starts runs and opens their page, or `to`. A refusal is shown on `otherwise`, or here."""
    try:
        first = start(Caller(cast(User, request.user), Trigger.ADMIN))[0]
    except Refused as error:
        record_refusal(error)
        messages.error(request, str(error))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        return redirect(to or first.batch or first)
    return otherwise() if otherwise else redirect(request.get_full_path())
