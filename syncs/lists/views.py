from functools import partial

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from portal.accounts.roles import requires
from portal.ui.pages import UserRequest
from syncs.lists.forms import ListForm, PromotionForm
from syncs.models import SyncRun
from syncs.runs.views import form_page


@requires("syncs.start_sync")
def sync_images(request: UserRequest) -> HttpResponse:
    return form_page(request, ListForm, "syncs/sync_images.html", "Sync images")


@requires("syncs.start_sync")
def promote_run(request: UserRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(SyncRun, pk=run_id)
    form = partial(PromotionForm, run=run)
    return form_page(request, form, "syncs/promote.html", f"Promote run {run.pk}")
