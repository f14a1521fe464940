"""The buttons that start runs."""

from collections.abc import Callable

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.jobs.callers import Caller
from portal.jobs.models import Batch, TaskRun
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest
from syncs.models import SyncRun
from syncs.models.request import Mode, Relation
from syncs.rules.access import Access
from syncs.runs.follow_ups import confirm_batch, retry_failed, run_again, undo
from syncs.runs.forms import SyncForm
from syncs.runs.submit import submit


def form_page(
    request: UserRequest, kind: Callable[..., SyncForm], template: str, title: str
) -> HttpResponse:
    """Shows a form, or starts the sync or the preview that it asks for."""
    data = request.POST if request.method == "POST" else None
    form = kind(data, access=Access.of_user(request.user))

    def page() -> HttpResponse:
        return render(request, template, {"title": title, "form": form})

    if not form.is_valid():
        return page()
    asked = form.request.changed(mode=Mode.PREVIEW if "preview" in request.POST else Mode.SYNC)
    return submit_and_redirect(request, lambda caller: submit([asked], caller), page)


@requires("syncs.start_sync")
@require_POST
def repeat_run(request: UserRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(SyncRun, pk=run_id)
    if "failed" in request.POST and (
        retry := run.followers.filter(relation=Relation.RETRY).first()
    ):
        messages.info(request, f"{run} was retried already. This is that retry.")
        return redirect(retry)

    def start(caller: Caller) -> list[TaskRun]:
        if "plan" not in request.POST:
            return [
                retry_failed(run, caller) if "failed" in request.POST else run_again(run, caller)
            ]
        if not run.plan:
            raise ValidationError("Its plan has been deleted.")
        return submit([run.plan.request()], caller)

    return submit_and_redirect(request, start, lambda: redirect(run))


@requires("syncs.start_sync")
@require_POST
def undo_run(request: UserRequest, run_id: int) -> HttpResponse:
    """Starts with a preview, whose own button does the undoing."""
    run = get_object_or_404(SyncRun, pk=run_id)
    return submit_and_redirect(
        request, lambda caller: [undo(run, caller, Mode.PREVIEW)], lambda: redirect(run)
    )


@requires("syncs.start_sync")
@require_POST
def confirm_previews(request: UserRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    return submit_and_redirect(
        request, lambda caller: confirm_batch(batch, caller), lambda: redirect(batch)
    )
