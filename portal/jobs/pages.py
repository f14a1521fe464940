"""How each kind of run is shown, and who may see or cancel it. settings.RUN_PAGES lists them."""

from typing import Any, ClassVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.module_loading import import_string

from portal.jobs import queue
from portal.jobs.models import Batch, TaskRun


class RunPage:
    label: ClassVar[str]
    permission: ClassVar[str] = "jobs.view_taskrun"
    template: ClassVar[str] = ""  # the section for this kind's results
    results_first: ClassVar[bool] = False  # whether that section goes above the output
    buttons: ClassVar[str] = ""  # the template of what can be done next, once it has finished
    batch_buttons: ClassVar[str] = ""  # the same for a batch of them
    unit: ClassVar[str] = ""  # what its progress counts

    def __init__(self, run: TaskRun) -> None:
        self.run = run

    def may_view(self, user: User) -> bool:
        return user.has_perm(self.permission)

    def may_cancel(self, user: User) -> bool:
        return user.has_perm("jobs.manage_queue") and self.may_view(user)

    def context(self, request: HttpRequest) -> dict[str, Any]:
        """What `template` and `buttons` need."""
        return {}

    def prompt(self, request: HttpRequest) -> str:
        """HTML for what an unfinished run asks of this user."""
        return ""

    def batch_context(self, batch: Batch) -> dict[str, Any]:
        """What `batch_buttons` needs."""
        return {}


def page_for(run: TaskRun) -> RunPage:
    kind: type[RunPage] = import_string(settings.RUN_PAGES[run.kind])
    return kind(run)


def visible_run(user: User, run_id: int) -> TaskRun:
    run = get_object_or_404(TaskRun, pk=run_id)
    if not page_for(run).may_view(user):
        raise PermissionDenied("Your role does not let you see this run.")
    return run


def cancel_as(user: User, run: TaskRun) -> None:
    if not page_for(run).may_cancel(user):
        raise PermissionDenied("Your role and your teams do not let you cancel this run.")
    queue.cancel(run.pk, user.username)


def cancel_all(user: User, runs: QuerySet[TaskRun]) -> str:
    """Says what became of them. Give the newest first, or one may start as another is cancelled."""
    found = list(runs.defer("request"))
    allowed = [run for run in found if page_for(run).may_cancel(user)]
    for run in allowed:
        queue.cancel(run.pk, user.username)
    if not found:
        return "There was nothing left to cancel."
    refused = len(found) - len(allowed)
    return f"Runs cancelled: {len(allowed)}." + (
        f" Left, as your role does not let you cancel them: {refused}." if refused else ""
    )
